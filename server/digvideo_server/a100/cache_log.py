"""A vLLM plug-in that logs prefix cache hits. vLLM's own line needs a timer that Triton's backend lacks."""

import time
from typing import Any

from vllm.logger import init_logger
from vllm.v1.metrics.loggers import StatLoggerBase

_INTERVAL_S = 10
_logger = init_logger("vllm.digvideo")


class CacheLog(StatLoggerBase):  # type: ignore[misc]
    def __init__(self, vllm_config: Any, engine_index: int = 0) -> None:
        self._hits = self._queries = 0
        self._logged_at = time.monotonic()

    def record(self, scheduler_stats: Any, *_: Any, **__: Any) -> None:
        if scheduler_stats is None:
            return
        self._hits += scheduler_stats.prefix_cache_stats.hits
        self._queries += scheduler_stats.prefix_cache_stats.queries
        idle = scheduler_stats.num_running_reqs + scheduler_stats.num_waiting_reqs == 0
        if self._queries and (idle or time.monotonic() - self._logged_at > _INTERVAL_S):
            _logger.info("Prefix cache: %d of %d prompt tokens were hits", self._hits, self._queries)
            self._hits, self._queries, self._logged_at = 0, 0, time.monotonic()

    def log_engine_initialized(self) -> None:
        pass
