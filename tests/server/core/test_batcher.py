import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from digvideo_server.core.batcher import Batcher


def test_calls_that_wait_share_batches_of_one_kind_and_each_gets_its_own_results():
    batches, go = [], threading.Event()

    def multiply(factor, numbers):
        go.wait()
        batches.append((factor, numbers))
        return [factor * number for number in numbers]

    batcher, calls = Batcher(multiply, lambda _: 3), [(1, [0]), (2, [1, 2]), (3, [3]), (2, [4, 5]), (3, [6])]
    with ThreadPoolExecutor(len(calls)) as threads:
        results = []
        for call, waiting in zip(calls, [0, 2, 3, 5, 6], strict=True):
            results.append(threads.submit(batcher, *call))
            while not batcher._running.locked() or len(batcher._waiting) != waiting:
                time.sleep(0.001)
        go.set()
    assert [result.result() for result in results] == [[0], [2, 4], [9], [8, 10], [18]]
    assert batches == [(1, [0]), (2, [1, 2, 4]), (3, [3, 6]), (2, [5])]


def test_a_failure_costs_only_its_own_batch():
    batcher = Batcher(lambda divisor, numbers: [number / divisor for number in numbers], lambda _: 2)
    with pytest.raises(ZeroDivisionError):
        batcher(0, [1, 2, 3])
    assert batcher(2, [4]) == [2]
