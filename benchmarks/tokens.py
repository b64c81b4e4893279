"""The tokens that a question sends to another server's model, beside those of a frame a second.

    DIGVIDEO_LMM_URL=... DIGVIDEO_LMM_MODEL=... python benchmarks/tokens.py VIDEO QUESTION...

No context holds the frames of a long video, so their tokens are those of one further frame times its seconds.
"""

import sys
from statistics import median

from digvideo import Client, local_server

path, *questions = sys.argv[1:]
with local_server() as server, Client(server.address) as client:
    video = client.add(path)
    spent = [client.ask(video, question).usage for question in questions]
    one, two = (
        client.ask(video, "What is it?", method="uniform", frames=n, max_tokens=1).usage for n in (1, 2)
    )

ours = median(usage.prompt_tokens for usage in spent)
every_second = round(video.duration_s) * (two.prompt_tokens - one.prompt_tokens)
print(*spent, sep="\n")
print(f"A median of {ours:,.0f} prompt tokens")
print(
    f"A frame for each of {video.duration_s:.0f} s: {every_second:,}, {every_second / ours:.0f} times as many"
)
