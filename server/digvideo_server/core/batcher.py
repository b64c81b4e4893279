"""Join the calls of many threads into batches."""

import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from itertools import islice


class Batcher[K: Hashable, T, R]:
    """Items that come while one batch runs make up the next, so none waits for company.

    Only items of one kind share a batch. `run` gives a result for each; `most` says how many it takes.
    """

    def __init__(self, run: Callable[[K, list[T]], Sequence[R]], most: Callable[[K], int]) -> None:
        self._run, self._most = run, most
        self._waiting: dict[Future[R], tuple[K, T]] = {}  # in order of arrival
        self._listing, self._running = threading.Lock(), threading.Lock()

    def __call__(self, kind: K, items: Sequence[T]) -> list[R]:
        own = {Future[R](): (kind, item) for item in items}
        with self._listing:
            self._waiting |= own
        for result in own:
            while not result.done():
                with self._running:
                    if not result.done():
                        self._run_oldest()
        return [result.result() for result in own]

    def _run_oldest(self) -> None:
        with self._listing:
            kind, _ = next(iter(self._waiting.values()))
            alike = (result for result, (other, _) in self._waiting.items() if other == kind)
            batch = {result: self._waiting.pop(result)[1] for result in list(islice(alike, self._most(kind)))}
        try:
            values = list(zip(batch, self._run(kind, list(batch.values())), strict=True))
        except Exception as error:
            for result in batch:
                result.set_exception(error)
        else:
            for result, value in values:
                result.set_result(value)
