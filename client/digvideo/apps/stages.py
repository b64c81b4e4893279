"""What people are told of each stage that reports its progress."""

STAGES = {
    "read": "Reading the file",
    "download": "Downloading",
    "upload": "Uploading",
    "scenes": "Finding scenes",
    "flashes": "Checking flashes",
    "r-frames": "Embedding r-frames",
    "language": "Finding the language",
    "speech": "Listening",
    "text": "Reading the screen",
    "lines": "Embedding lines",
    "search": "Filling the search index",
    "chapters": "Naming chapters",
    "clip": "Cutting the clip",
    "reward": "Scoring scenes",
    "answer": "Answering",
}
