import asyncio
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from select import select

import numpy as np
import psutil
import pytest

from digvideo.wire.errors import ServerError, UnreadableVideo
from digvideo_server.media.shelves import shelves
from digvideo_server.media.workers import Pool


@pytest.mark.parametrize(
    ("job", "limit_s", "error", "words"),
    [
        (partial(signal.raise_signal, signal.SIGSEGV), 60, UnreadableVideo, "crashed on this video"),
        (partial(signal.raise_signal, signal.SIGKILL), 60, ServerError, "killed from outside.*memory"),
        (partial(signal.raise_signal, signal.SIGTERM), 60, ServerError, "killed from outside"),
        (partial(os._exit, 3), 60, ServerError, "stopped with status 3"),
        (partial(time.sleep, 600), 1, ServerError, "did not finish"),
    ],
    ids=["crash", "out of memory", "terminated", "exit", "hang"],
)
@pytest.mark.slow
def test_a_worker_that_ends_costs_only_its_own_job_and_the_error_says_why(job, limit_s, error, words):
    async def jobs(pool):
        with pytest.raises(error, match=words):
            await pool.run(job, limit_s)
        return await pool.run(partial(abs, -3), limit_s=60)

    assert asyncio.run(jobs(Pool(background=False))) == 3


def test_a_busy_worker_dies_with_the_process_that_started_it():
    job = "import os; print(os.getpid(), flush=True); sum(range(10**15))"  # it never lets go of the GIL
    script = f"""
import asyncio, functools
from digvideo_server.media.workers import QUICK
asyncio.run(QUICK.run(functools.partial(exec, {job!r}), 600))
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as server:
        worker = psutil.Process(int(server.stdout.readline()))
        server.kill()
        try:
            assert select([server.stdout], [], [], 30)[0]  # the worker is the last to hold it open
        finally:
            with suppress(psutil.NoSuchProcess):
                worker.kill()


@pytest.mark.slow
def test_pictures_keep_their_shelf_until_they_are_dropped_and_may_be_more_than_it_holds():
    async def jobs(pool):
        async def picture(value, side=300):
            return await pool.run(partial(np.full, (side, side), value, np.uint8), 60)

        first, second, large = await picture(1), await picture(2), await picture(3, 6000)
        address = second.ctypes.data
        del second
        later = [await picture(value) for value in (4, 5, 6)]
        shelves().give_back()
        assert address in [one.ctypes.data for one in later]
        return [(one.min(), one.max()) for one in (first, large, *later)]

    assert asyncio.run(jobs(Pool(background=False))) == [(value, value) for value in (1, 3, 4, 5, 6)]
