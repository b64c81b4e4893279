"""Events for the log. Inside Triton, triton_metrics.py also adds each record's `count` to a counter."""

import logging
from typing import NamedTuple

from digvideo_server.video.reader import Decoder

LOGGER = logging.getLogger("digvideo")


class Count(NamedTuple):
    name: str
    description: str
    labels: tuple[tuple[str, str], ...]
    amount: int


def decoded(video_id: str, decoder: Decoder, samples: int) -> None:
    count = Count(
        "digvideo_decoded_samples_total",
        "Samples decoded for indexing",
        (("decoder", decoder.kind),),
        samples,
    )
    LOGGER.info(
        "video %s: %d samples decoded in %s (%s)", video_id, samples, *decoder, extra={"count": count}
    )
