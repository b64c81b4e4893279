"""Camera flashes. A sample alone cannot tell one from a brief bright shot, but the frames around it can."""

import numpy as np

from digvideo_server.core.arrays import Floats, Indices, Mask, Pixels
from digvideo_server.method.sample import frames_at

_BRIGHTER = 10  # of 255, on average over a thumbnail
_MOST_DARKENED = 0.15  # of that gain: a flash takes no light away, but things move
_LONGEST_RUN = 3  # of samples that all meet a flash
# An even number, evenly spaced on both sides, and never halfway to the next sample.
_PROBES, _PROBE_STEP_S = 10, 0.05
_MOST_LIT_PROBES = 5


def suspects(thumbnails: Pixels) -> Indices:
    """The samples in a short run that outshines what lies on each side of it, or reaches an end."""
    to_the_ends = np.arange(len(thumbnails)) + 1, len(thumbnails) - np.arange(len(thumbnails))
    since_dark, until_dark = steps = np.array(to_the_ends)
    light = thumbnails.mean(axis=(1, 2, 3))
    for step in range(_LONGEST_RUN, 0, -1):
        gains = light[step:] - light[:-step]
        rising, falling = np.flatnonzero(gains > _BRIGHTER), np.flatnonzero(gains < -_BRIGHTER)
        since_dark[rising[_outshine(thumbnails[rising + step], thumbnails[rising])] + step] = step
        until_dark[falling[_outshine(thumbnails[falling], thumbnails[falling + step])]] = step
    return np.flatnonzero((steps != to_the_ends).any(axis=0) & (since_dark + until_dark - 1 <= _LONGEST_RUN))


def probes(shown_s: Floats, samples_s: Floats) -> Floats:
    """A row of frames around each sample."""
    return frames_at(shown_s, np.add.outer(samples_s, _offsets_s()))


def stand_in(sample: Pixels, probed: Pixels, before_s: float, after_s: float) -> int | None:
    """The probe to take in the sample's place, if that is a flash. So much of the video lies on each side."""
    dark = _outshine(sample, probed)
    unlit = np.flatnonzero(dark | (_offsets_s() < -before_s) | (_offsets_s() >= after_s))
    earlier, later = unlit[unlit < _PROBES // 2], unlit[unlit >= _PROBES // 2]
    if not (dark.any() and len(earlier) and len(later)) or later[0] - earlier[-1] - 1 > _MOST_LIT_PROBES:
        return None
    return int(np.where(dark, probed.mean(axis=(1, 2, 3)), np.inf).argmin())  # a flash can fade


def _offsets_s() -> Floats:
    return (np.arange(_PROBES) - (_PROBES - 1) / 2) * _PROBE_STEP_S


def _outshine(thumbnails: Pixels, others: Pixels) -> Mask:
    gains = thumbnails.astype(np.int16) - others
    gain, loss = gains.mean(axis=(1, 2, 3)), -gains.clip(max=0).mean(axis=(1, 2, 3))
    outshine: Mask = (gain > _BRIGHTER) & (loss < _MOST_DARKENED * gain)
    return outshine
