"""The server's half of `digvideo doctor`: each model gets an input whose right output is known."""

import io
import time
from collections.abc import Awaitable, Callable
from functools import partial

import numpy as np

from digvideo.errors import DigvideoError
from digvideo.wire import Check, Checks, Question
from digvideo_build import photos
from digvideo_server.calls.answerer import answer
from digvideo_server.calls.encoders import TextEncoder, embed_pictures
from digvideo_server.calls.lmm import Lmm
from digvideo_server.calls.tensors import Infer
from digvideo_server.config import ON_FIRST_USE, Config
from digvideo_server.method.scenes import find_boundaries

Probe = Callable[[], Awaitable[tuple[bool, str]]]


class Checkup:
    def __init__(self, infer: Infer, config: Config) -> None:
        self._infer, self._config = infer, config

    async def run(self) -> Checks:
        profile = self._config.profile
        probes: dict[str, Probe] = {
            name: partial(self._finds_cuts, name)
            for name, weights in profile.weights.items()
            if weights.kind == "dinov2"
            and (name not in ON_FIRST_USE or self._config.export_dir(name).exists())
        }
        probes |= {"siglip": self._matches_captions, "sentence": self._pairs_sentences}
        for name in sorted({profile.classifier, profile.reward, profile.answer}):
            for lmm in Lmm(self._infer, self._config, name).replicas():
                probes[lmm.model] = partial(
                    self._answers, lmm, with_picture=name in (profile.reward, profile.answer)
                )
        return Checks(checks=[await _timed(name, probe) for name, probe in probes.items()])

    async def _finds_cuts(self, model: str) -> tuple[bool, str]:
        vectors = await embed_pictures(self._infer, model, photos.probe_samples())
        found, cuts = find_boundaries(vectors, prominence=0.1).tolist(), list(range(2, len(vectors), 2))
        return found == cuts, f"{len(set(found) & set(cuts))} of {len(cuts)} cuts, {len(found)} boundaries"

    async def _matches_captions(self) -> tuple[bool, str]:
        captions = {"chelsea": "a cat", "rocket": "a rocket", "coffee": "a cup of coffee"}
        pixels = np.array(list(photos.pictures([(name, 1) for name in captions], (224, 224), fps=1)))
        texts = await TextEncoder(self._infer, self._config, "siglip_text").embed(list(captions.values()))
        best = (await embed_pictures(self._infer, "siglip_image", pixels) @ texts.T).argmax(axis=1)
        right = int((best == np.arange(len(captions))).sum())
        return right == len(captions), f"{right} of {len(captions)} photographs matched to their captions"

    async def _pairs_sentences(self) -> tuple[bool, str]:
        sentences = ["Summarise the film.", "Give a summary of the movie.", "Where did I leave my keys?"]
        first, *others = await TextEncoder(self._infer, self._config, "sentence").embed(sentences)
        near, far = np.array(others) @ first
        return near > far + 0.3, f"cosine {near:.2f} to a paraphrase, {far:.2f} to another sentence"

    async def _answers(self, lmm: Lmm, with_picture: bool) -> tuple[bool, str]:
        file = io.BytesIO()
        next(photos.pictures([("chelsea", 1)], (392, 224), fps=1)).save(file, "JPEG")
        asked = "Which animal is this?" if with_picture else "Which animal purrs?"
        question = Question(question=asked, options=("A horse", "A cat", "A fish"))
        text, choice = await answer(lmm, question, [0.0] * with_picture, [file.getvalue()] * with_picture, 1)
        await lmm.weigh_words(lmm.chat.prompt("classify_in_one_pass", question=asked), [], ["Yes", "No"])
        return choice == 1, f"{asked} {text}"


async def _timed(name: str, probe: Probe) -> Check:
    started = time.perf_counter()
    try:
        passed, detail = await probe()
    except DigvideoError as error:
        passed, detail = False, str(error)
    return Check(name=name, passed=bool(passed), detail=detail, took_s=time.perf_counter() - started)
