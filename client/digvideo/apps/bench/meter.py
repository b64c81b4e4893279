"""What a server's metrics say of a stretch of work."""

import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from threading import Event
from typing import NamedTuple

import httpx2

_EVERY_S, _TIMEOUT_S = 0.25, 5
_GPU = "nv_gpu_utilization"
_GPU_LAG_S = 2  # the driver averages over as much as a second, and then Triton has to poll it
_SHORTEST_S = 3  # of work, for that gauge to say anything
# Only these are kept: vLLM's histograms, several times a second for an hour, would fill the memory.
_SERIES = re.compile(rf"^({_GPU}|digvideo_\w+_total)(\{{.*\}})? (\S+)$", re.MULTILINE)


class Scrape(NamedTuple):
    at_s: float
    series: list[tuple[str, str, str]]  # name, labels and value

    def values(self, name: str, **labels: str) -> list[float]:
        return [
            float(value)
            for series, given, value in self.series
            if series == name and all(f'{label}="{text}"' in given for label, text in labels.items())
        ]


@dataclass
class Reading:
    """It has no scrapes if they cannot be trusted. `notes` says what is missing, and why."""

    scrapes: list[Scrape] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def rise(self, name: str, **labels: str) -> float:
        if not self.scrapes:
            return 0
        return sum(self.scrapes[-1].values(name, **labels)) - sum(self.scrapes[0].values(name, **labels))

    def distrust(self, why: str) -> None:
        self.scrapes = []
        self.notes.append(f"GPU-seconds and cache hits are not measured: {why}.")

    def vouch(self, call: str, count: int) -> None:
        """The metrics are of this work only if they counted the same requests as the client did."""
        if not self.scrapes:
            return
        if (counted := self.rise("digvideo_requests_total", call=call, outcome="ok")) < count:
            self.distrust("the metrics missed requests, so they are another server's or one pod's of several")
        elif counted > count:
            self.notes.append("The server had other clients meanwhile, whose work is in these figures.")

    def cached_share(self) -> float | None:
        hits, misses = (
            self.rise("digvideo_cache_lookups_total", cache="prompt_tokens", result=result)
            for result in ("hit", "miss")
        )
        return hits / (hits + misses) if hits + misses else None

    def gpu_s(self, took_s: float) -> float | None:
        """Each card's busy share, summed over cards and time.

        Triton has no counter for it. Its compute time is the wall time of each request, which counts a
        batch many times over and a wait for another model as work.
        """
        if not self.scrapes:
            return None
        busy_s = sum(sum(a.values(_GPU)) * (b.at_s - a.at_s) for a, b in pairwise(self.scrapes))
        if not self.scrapes[0].values(_GPU):
            why = "the server reports no GPU"
        elif took_s < _SHORTEST_S:
            why = f"a row that took under {_SHORTEST_S} s is too brief for Triton's gauge"
        elif not busy_s:
            why = "Triton's gauge stayed at 0, as it does on a card that is split by MIG"
        else:
            return busy_s
        self.notes.append(f"GPU-seconds are not measured: {why}.")
        return None


@contextmanager
def metered(address: str | None) -> Iterator[Reading]:
    """The reading is whole once the block has ended. The work goes on even if the metrics do not."""

    def scrape() -> None:
        reply = http.get(f"http://{address}/metrics").raise_for_status()
        reading.scrapes.append(Scrape(time.perf_counter(), _SERIES.findall(reply.text)))

    def keep_scraping() -> None:
        while not done.wait(_EVERY_S):
            scrape()
        scrape()

    reading, done = Reading(), Event()
    if not address:
        reading.distrust("name the server's metrics port with --metrics HOST:PORT")
        yield reading
        return
    with httpx2.Client(timeout=_TIMEOUT_S, trust_env=False) as http, ThreadPoolExecutor(1) as thread:
        if not (watching := thread.submit(scrape)).exception():  # before the work starts
            watching = thread.submit(keep_scraping)
        try:
            yield reading
            if reading.scrapes and reading.scrapes[0].values(_GPU):
                time.sleep(_GPU_LAG_S)
        finally:
            done.set()
        try:
            watching.result()
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            cause = str(error).partition("\n")[0]
            reading.distrust(f"the metrics at {address} cannot be read ({cause}); --metrics names others")
