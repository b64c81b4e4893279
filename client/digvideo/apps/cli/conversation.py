"""The file of `ask --conversation`: a line of JSON for each turn."""

import codecs
import json
from pathlib import Path

from digvideo.wire.errors import InvalidRequest
from digvideo.wire.replies import Result
from digvideo.wire.requests import Turn


class _Line(Turn):
    video_id: str | None = None  # one written by hand has none


class ConversationFile:
    def __init__(self, path: Path) -> None:
        """Made now if it is new, so that no answer is worked out only to find that it cannot be kept."""
        self._path, self._lines, self._ends_a_line = path, list[_Line](), True
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            file.seek(0)
            for number, line in enumerate(file, 1):
                self._ends_a_line = line.endswith(b"\n")
                try:
                    if line := line.removeprefix(codecs.BOM_UTF8).strip():
                        self._lines.append(_Line.checked(line))
                except InvalidRequest as error:
                    raise InvalidRequest(f"line {number} of {path} is not a turn: {error}") from None

    def history(self, video_id: str) -> list[Turn]:
        if other := next((one.video_id for one in self._lines if one.video_id not in (None, video_id)), None):
            raise InvalidRequest(f"{self._path} is about another video, {other}; choose another file")
        return [Turn(**line.model_dump(exclude={"video_id"})) for line in self._lines]

    def append(self, result: Result) -> None:
        line = json.dumps({"video_id": result.video_id} | result.turn.model_dump(), ensure_ascii=False)
        with self._path.open("a", encoding="utf-8") as file:
            print(line if self._ends_a_line else f"\n{line}", file=file)
