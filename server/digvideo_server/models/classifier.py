"""The classifier role."""

import zlib
from importlib.resources import files

import numpy as np

from digvideo.wire.names import QueryType
from digvideo_server.core.files import read_arrays, write_arrays
from digvideo_server.method import classify
from digvideo_server.method.clues import is_worded
from digvideo_server.models.chat import ChatModel, Prompt, chance_of_yes, prompt
from digvideo_server.models.served import Models

_REASONING_TOKENS = 192
_EXAMPLES = "global", "seen", "worded"  # the last two are localized
_VERDICTS: tuple[QueryType, ...] = ("global", "localized")


async def by_reasoning(chat: ChatModel, question: str) -> QueryType:
    asked = prompt("classify_by_reasoning", question=question)
    reasoning, _ = await chat.write(asked, _REASONING_TOKENS)
    return _VERDICTS[await chat.pick(Prompt(asked.parts, f"{reasoning}\nVerdict:"), _VERDICTS)]


async def in_one_pass(chat: ChatModel, question: str) -> QueryType:
    p_global = await chance_of_yes(chat, prompt("classify_in_one_pass", question=question))
    return "global" if p_global >= classify.SURELY_GLOBAL else "localized"


class ExampleBank:
    def __init__(self, models: Models) -> None:
        self._models, folder = models, models.folder("sentence")
        token_ids = [models.token_ids("sentence", examples(kind)) for kind in _EXAMPLES]
        kept = folder / f"examples-{zlib.crc32(b''.join(ids.tobytes() for ids in token_ids)):08x}.npz"
        if not kept.exists():
            import onnxruntime  # a Triton model cannot call another while it loads

            session = onnxruntime.InferenceSession(folder / "model.onnx")
            vectors = [session.run(None, {"token_ids": ids})[0] for ids in token_ids]
            write_arrays(kept, **dict(zip(_EXAMPLES, vectors, strict=True)))
        whole, seen, worded = map(read_arrays(kept).__getitem__, _EXAMPLES)
        self._global, self._worded = (
            classify.fit(whole, np.concatenate([seen, worded])),
            classify.fit(worded, seen),
        )

    async def judge(self, question: str) -> tuple[QueryType | None, bool | None]:
        """Its type, and whether its answer would be in words; each None if it is unclear."""
        (vector,) = await self._models.embed_texts("sentence", [question])
        if (worded := is_worded(question)) is None:
            worded = classify.clearly_worded(self._worded, vector)
        return classify.clear_verdict(self._global, vector), worded


def examples(kind: str) -> list[str]:
    return (files(__package__) / "examples" / f"{kind}.txt").read_text("utf-8").splitlines()
