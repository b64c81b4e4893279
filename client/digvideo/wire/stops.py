"""Stop strings, for whoever must apply them to a text that is already written."""

from collections.abc import Iterable


def before_stop(text: str, stops: Iterable[str]) -> str:
    return text[: min((text.index(stop) for stop in stops if stop and stop in text), default=None)]
