"""The question and the options inside one of the harness's prompts.

The words around them tell a model how to reply. Left in, they would be searched for in the video.
"""

import re
from itertools import pairwise

from digvideo.apps.evaluation.layouts import BLANK
from digvideo.wire.errors import InvalidRequest

_LABEL = re.compile(r"^[ \t]*(?:\(([A-Z])\)|([A-Z])[.)])[ \t]*", re.MULTILINE)  # MLVU's; the others'
_AROUND_THE_QUESTION = re.compile(
    r"\ASelect the best answer to the following.*\n|\AQuestion: |\nOptions:\s*\Z"
)
_SUBTITLES = "This video's subtitles are listed below"


def parse_prompt(prompt: str) -> tuple[str, list[str]]:
    """The options are the last lines that are lettered from A on. With none, the question is open."""
    if prompt.startswith(_SUBTITLES):
        raise InvalidRequest(
            "subtitles in a prompt have no times, so cannot be used; take the task without them"
        )
    labels, run = list[re.Match[str]](), list[re.Match[str]]()
    for label in _LABEL.finditer(prompt):
        if (place := ord(label[1] or label[2]) - ord("A")) in (0, len(run)):
            run = [*run[:place], label]
            labels = run if place else labels
    if not labels:
        return prompt.strip(), []
    options = [prompt[label.end() : following.start()] for label, following in pairwise(labels)]
    options.append(prompt[labels[-1].end() :].partition("\n")[0])
    question = _AROUND_THE_QUESTION.sub("", prompt[: labels[0].start()])
    return question.strip(), [option.strip() or BLANK for option in options]
