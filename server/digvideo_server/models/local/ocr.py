"""On-screen text, by RapidOCR, whose wheel holds the weights."""

import io
from itertools import batched

import numpy as np
from PIL import Image, ImageChops
from rapidocr import RapidOCR
from scipy.ndimage import maximum_filter1d

from digvideo_server.core.arrays import Mask, Pixels
from digvideo_server.method.screens import Box
from digvideo_server.models.recognition import Screen

_GLANCE_SIDE, _CLOSE_SIDE = 640, 1280  # at which text is looked for; it is read from the picture itself
_SURE = 0.8
_PIXEL_DIFFERS = 48  # of 255
_TALL, _SQUINT_SIDE = 0.07, 320  # text of this share of the height is found at that size
_MOST_IN_BANDS = 0.7  # of the height; with more, the whole screen is as quick
_LEAST_SIDE = 32  # that the detector takes


class Ocr:
    """Each screen on a core of its own."""

    def __init__(self) -> None:
        threads = "EngineConfig.onnxruntime.intra_op_num_threads"
        sizes = {"Det.limit_side_len": _LEAST_SIDE}
        self._engine = RapidOCR(params={"Global.log_level": "critical", threads: 1} | sizes)
        self._detect, self._recognize = self._engine._load_det_model(), self._engine.recognize_txt

    def read(self, jpeg: bytes, jpeg_before: bytes | None) -> Screen:
        """Text that looks as it did on the screen before is not read again, nor even looked for."""
        picture = Image.open(io.BytesIO(jpeg))
        changed = _changed(picture, Image.open(io.BytesIO(jpeg_before))) if jpeg_before else None
        boxes = self._all_boxes(picture) if changed is None else self._changed_boxes(picture, changed)
        same = [box for box in boxes if changed is not None and not _differs(box, changed)]
        if not (new := [box for box in boxes if box not in same]):
            return Screen(unchanged=same)
        found = self._recognize([_bgr(picture.crop(box[:4])) for box in new])
        rows = zip(new, found.txts, found.scores, strict=True)
        read = [box._replace(text=text.strip()) for box, text, sure in rows if sure >= _SURE and text.strip()]
        return Screen(read=read, unchanged=same)

    def _all_boxes(self, picture: Image.Image) -> list[Box]:
        whole = Box(0, 0, *picture.size)
        if (boxes := self._boxes(picture, whole, _GLANCE_SIDE)) and max(picture.size) > _GLANCE_SIDE:
            return self._boxes(picture, whole, min(max(picture.size), _CLOSE_SIDE))
        return boxes

    def _changed_boxes(self, picture: Image.Image, changed: Mask) -> list[Box]:
        """Those near the rows that have changed, and boxes round all that is as it was."""
        rows, reach = changed.any(axis=1), round(_TALL * picture.height)
        if _widened(rows, reach).mean() > _MOST_IN_BANDS:
            return self._all_boxes(picture)
        boxes = []
        for box in self._boxes(picture, Box(0, 0, *picture.size), _SQUINT_SIDE):  # a band would cut these
            if _within(box, changed).any():
                rows[box.top : box.bottom] = True
            else:
                boxes.append(box)
        for band in _bands(_widened(rows, reach), picture.width):
            boxes += self._boxes(picture, band, min(max(picture.size), _CLOSE_SIDE))
        return boxes + _bands(~_widened(rows, reach // 2), picture.width)

    def _boxes(self, picture: Image.Image, part: Box, side: int) -> list[Box]:
        """With the whole picture scaled to this long side."""
        own = part.right - part.left, part.bottom - part.top
        size = np.maximum(np.multiply(own, side / max(picture.size)), _LEAST_SIDE).astype(int)
        if (corners := self._detect(_bgr(picture.resize(tuple(size), box=part[:4]))).boxes) is None:
            return []
        corners = (corners * own / size + part[:2]).round().astype(int)
        boxes = (Box(*box.min(axis=0).tolist(), *box.max(axis=0).tolist()) for box in corners)
        return [box for box in boxes if box.left < box.right and box.top < box.bottom]


def _bgr(picture: Image.Image) -> Pixels:
    return np.ascontiguousarray(np.asarray(picture)[..., ::-1])


def _changed(one: Image.Image, other: Image.Image) -> Mask:
    return np.asarray(ImageChops.difference(one.convert("L"), other.convert("L"))) > _PIXEL_DIFFERS


def _differs(box: Box, changed: Mask) -> bool:
    """By about a letter's stroke, or more."""
    return np.count_nonzero(_within(box, changed)) > (box.bottom - box.top) / 2


def _within(box: Box, pixels: Mask) -> Mask:
    return pixels[box.top : box.bottom, box.left : box.right]


def _widened(rows: Mask, reach: int) -> Mask:
    return np.asarray(maximum_filter1d(rows, 2 * reach + 1))


def _bands(rows: Mask, width: int) -> list[Box]:
    edges = np.flatnonzero(np.diff(rows, prepend=False, append=False)).tolist()
    return [Box(0, top, width, bottom) for top, bottom in batched(edges, 2)]
