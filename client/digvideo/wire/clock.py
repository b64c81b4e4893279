"""Times as people read them."""

import re

_CLOCK = re.compile(r"\d{1,9}(?::[0-5]?\d){0,2}(?:\.\d+)?", re.ASCII)


def clock(time_s: float) -> str:
    """A time as players show it, to a tenth of a second."""
    minutes, tenths = divmod(round(time_s * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours}:{minutes:02}" if hours else f"{minutes}") + f":{tenths / 10:04.1f}"


def read_clock(text: str) -> float | None:
    """Seconds, or a time as `clock` writes it. None if it is neither."""
    if not _CLOCK.fullmatch(text):
        return None
    return round(sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":")))), 6)
