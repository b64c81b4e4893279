"""Log lines go to Triton's stderr, and their counts to its Prometheus endpoint."""

import logging
from functools import cache
from typing import Any

import triton_python_backend_utils as pb_utils

from digvideo_server.telemetry import LOGGER


class _Handler(logging.StreamHandler):  # type: ignore[type-arg]
    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        if count := getattr(record, "count", None):
            _counter(count.name, count.description, count.labels).increment(count.amount)


def connect() -> None:
    handler = _Handler()
    handler.setFormatter(
        logging.Formatter("%(levelname).1s%(asctime)s digvideo] %(message)s", "%m%d %H:%M:%S")
    )
    LOGGER.handlers, LOGGER.level = [handler], logging.INFO


@cache
def _family(name: str, description: str) -> Any:
    return pb_utils.MetricFamily(name=name, description=description, kind=pb_utils.MetricFamily.COUNTER)


@cache
def _counter(name: str, description: str, labels: tuple[tuple[str, str], ...]) -> Any:
    return _family(name, description).Metric(labels=dict(labels))
