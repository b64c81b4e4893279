"""On-screen text, by RapidOCR, whose wheel holds the weights."""

import io

import numpy as np
from PIL import Image
from rapidocr import RapidOCR

from digvideo_server.core.arrays import Pixels
from digvideo_server.method.screens import Box
from digvideo_server.models.local import ocr_batches
from digvideo_server.models.recognition import Screen

_GLANCE_SIDE, _CLOSE_SIDE = 640, 1280  # at which text is looked for; it is read from the picture itself
_SURE = 0.8
_PIXEL_DIFFERS = 48  # of 255
_THINNEST = 8  # the long side over the short one, for the detector


class Ocr:
    def __init__(self, provider: ocr_batches.Provider | None = None) -> None:
        """With no provider, each screen is read on a core of its own."""
        threads = "EngineConfig.onnxruntime.intra_op_num_threads"
        engine = RapidOCR(params={"Global.log_level": "critical", "Det.limit_side_len": 32, threads: 1})
        self._detect, self._recognize = engine._load_det_model(), engine.recognize_txt
        if provider:
            networks = {self._detect: ocr_batches.Detector, engine._load_rec_model(): ocr_batches.Recognizer}
            for step, network in networks.items():
                step.session = network(step.session.session._model_path, provider)

    def read(self, jpeg: bytes, jpeg_before: bytes | None) -> Screen:
        """Text that looks as it did on the screen before is not read again."""
        picture = Image.open(io.BytesIO(jpeg))
        if (boxes := self._boxes(picture, _GLANCE_SIDE)) and max(picture.size) > _GLANCE_SIDE:
            boxes = self._boxes(picture, min(max(picture.size), _CLOSE_SIDE))
        before = Image.open(io.BytesIO(jpeg_before)) if jpeg_before else None
        same = [box for box in boxes if before and not _differ(picture.crop(box[:4]), before.crop(box[:4]))]
        if not (new := [box for box in boxes if box not in same]):
            return Screen(unchanged=same)
        found = self._recognize([_bgr(picture.crop(box[:4])) for box in new])
        rows = zip(new, found.txts, found.scores, strict=True)
        read = [box._replace(text=text.strip()) for box, text, sure in rows if sure >= _SURE and text.strip()]
        return Screen(read=read, unchanged=same)

    def _boxes(self, picture: Image.Image, side: int) -> list[Box]:
        size = np.maximum(np.multiply(picture.size, side / max(picture.size)), side / _THINNEST).astype(int)
        if (corners := self._detect(_bgr(picture.resize(tuple(size)))).boxes) is None:
            return []
        corners = (corners * picture.size / size).round().astype(int)
        boxes = (Box(*box.min(axis=0).tolist(), *box.max(axis=0).tolist()) for box in corners)
        return [box for box in boxes if box.left < box.right and box.top < box.bottom]


def _bgr(picture: Image.Image) -> Pixels:
    return np.ascontiguousarray(np.asarray(picture)[..., ::-1])


def _differ(one: Image.Image, other: Image.Image) -> bool:
    """By about a letter's stroke, or more."""
    gaps = np.abs(np.asarray(one.convert("L"), np.int16) - np.asarray(other.convert("L")))
    return bool(np.count_nonzero(gaps > _PIXEL_DIFFERS) > one.height / 2)
