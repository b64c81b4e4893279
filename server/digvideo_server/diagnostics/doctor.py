"""The server's half of `digvideo doctor`: inputs whose right output is known, for each model and for all."""

import asyncio
import io
import secrets
import time
from collections.abc import Awaitable, Callable
from functools import partial

import numpy as np

from digvideo.wire.errors import DigvideoError
from digvideo.wire.replies import Check, Checks, Video
from digvideo.wire.requests import Question
from digvideo.wire.video_id import id_of_file
from digvideo.wire.video_requests import Commit
from digvideo_server.diagnostics import photos
from digvideo_server.library.ingest import Ingest
from digvideo_server.method.scenes import find_boundaries
from digvideo_server.models.answerer import answer
from digvideo_server.models.chat import ChatModel, Picture, Style
from digvideo_server.models.classifier import in_one_pass
from digvideo_server.models.recognition import hear, read_screen
from digvideo_server.models.served import Models
from digvideo_server.models.weights import ON_FIRST_USE, WHISPERS

_ASKED, _TOLD = "Where is the meeting?", "This year the meeting is in Lisbon."
Probe = Callable[[], Awaitable[tuple[bool, str]]]


async def check_models(models: Models) -> Checks:
    profile = models.profile
    probes: dict[str, Probe] = {
        name: partial(_finds_cuts, models, name)
        for name, weights in profile.weights.items()
        if weights.kind == "dinov2" and (name not in ON_FIRST_USE or models.folder(name).exists())
    }
    probes |= {"siglip": partial(_matches_captions, models), "sentence": partial(_pairs_sentences, models)}
    probes |= {
        "ranker": partial(_ranks, models),
        "ocr": partial(_sees_text, models),
    }
    probes |= {weights: partial(_hears, models, weights) for weights in WHISPERS}
    for name in profile.chat_models() + ["reader"] * profile.has_reader:
        for chat in models.replicas(name):
            probes[chat.name] = partial(_answers, chat, with_picture=name in (profile.reward, profile.answer))
    return Checks(checks=[await _timed(name, probe) for name, probe in probes.items()])


async def _finds_cuts(models: Models, name: str) -> tuple[bool, str]:
    vectors = await models.embed_pictures(name, photos.probe_samples())
    found, cuts = find_boundaries(vectors, prominence=0.1).tolist(), list(range(2, len(vectors), 2))
    return found == cuts, f"{len(set(found) & set(cuts))} of {len(cuts)} cuts, {len(found)} boundaries"


async def _matches_captions(models: Models) -> tuple[bool, str]:
    captions = {"chelsea": "a cat", "rocket": "a rocket", "coffee": "a cup of coffee"}
    pixels = np.array(list(photos.pictures([(name, 1) for name in captions], (224, 224), fps=1)))
    texts = await models.embed_texts("siglip_text", list(captions.values()))
    best = (await models.embed_pictures("siglip_image", pixels) @ texts.T).argmax(axis=1)
    right = int((best == np.arange(len(captions))).sum())
    return right == len(captions), f"{right} of {len(captions)} photographs matched to their captions"


async def _pairs_sentences(models: Models) -> tuple[bool, str]:
    sentences = ["Summarise the film.", "Give a summary of the movie.", "Where did I leave my keys?"]
    first, *others = await models.embed_texts("sentence", sentences)
    near, far = np.array(others) @ first
    return near > far + 0.3, f"cosine {near:.2f} to a paraphrase, {far:.2f} to another sentence"


async def _ranks(models: Models) -> tuple[bool, str]:
    (near,), (far,) = await models.embed_texts(
        "ranker", [(_ASKED, _TOLD), (_ASKED, "The soup needs more salt.")]
    )
    return near > far + 5, f"logit {near:.1f} for the answer, {far:.1f} for another sentence"


async def _sees_text(models: Models) -> tuple[bool, str]:
    photos.slide([_TOLD]).save(file := io.BytesIO(), "JPEG")
    text = " ".join(box.text for box in (await read_screen(models.infer, file.getvalue(), None)).read)
    return "Lisbon" in text, text


async def _hears(models: Models, weights: str) -> tuple[bool, str]:
    text = " ".join(line.text for line in (await hear(models.infer, weights, photos.narration(), "en")).lines)
    return "laundry basket" in text, text


async def _answers(chat: ChatModel, with_picture: bool) -> tuple[bool, str]:
    next(photos.pictures([("chelsea", 1)], (392, 224), fps=1)).save(file := io.BytesIO(), "JPEG")
    asked = "Which animal is this?" if with_picture else "Which animal purrs?"
    question = Question(question=asked, options=("A horse", "A cat", "A fish"))
    pictures = [Picture(file.getvalue())] * with_picture
    (text, _), choice = await answer(chat, question, [0.0] * with_picture, pictures, Style(max_tokens=1))
    await in_one_pass(chat, asked)  # which needs probabilities, as rewards do
    return choice == 1, f"{asked} {text} ({await chat.describe()})"


async def _timed(name: str, probe: Probe) -> Check:
    started = time.perf_counter()
    try:
        passed, detail = await probe()
    except DigvideoError as error:
        passed, detail = False, str(error)
    return Check(name=name, passed=bool(passed), detail=detail, took_s=time.perf_counter() - started)


async def make_demo(ingest: Ingest) -> Video:
    upload_id = secrets.token_hex(16)
    await asyncio.to_thread(ingest.uploads.begin, upload_id, 0)
    async with ingest.uploads.holding(upload_id) as path:
        # The title makes it a new video each time, so it is indexed afresh and is nobody else's to lose.
        await asyncio.to_thread(photos.write_video, path, photos.DEMO, title=upload_id)
    return await ingest.commit(Commit(upload_id=upload_id, video_id=id_of_file(path), name="demo"))
