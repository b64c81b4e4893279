"""Helpers for tests that call, watch or harm a server."""

import re
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import tritonclient.grpc as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

import digvideo
from digvideo.wire.errors import from_wire

DIGVIDEO = Path(sys.executable).with_name("digvideo")
# The real command, whose `serve` loads no model.
WITHOUT_MODELS = [
    sys.executable,
    "-c",
    """
from functools import partial
from digvideo.apps.cli import main, operating
operating.local_server = partial(operating.local_server, store_only=True)
main.main()
""",
]
SMOLVLM = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
SAUCER = "What colour is the saucer under the cup of coffee?"
IS_IT_A_CAT = "<|im_start|>User:<image>Is this a cat? Answer Yes or No.<end_of_utterance>\nAssistant:"


def strings(*values):
    return np.array([value.encode() if isinstance(value, str) else value for value in values], object)


def responses_of(address, model, inputs):
    """Calls a model with stock tritonclient, and returns the tensors of each response."""
    tensors = [
        triton.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(array)
        for name, array in inputs.items()
    ]
    results = []
    with triton.InferenceServerClient(address) as stock:
        stock.start_stream(lambda result, error: results.append(error or result))
        stock.async_stream_infer(model, tensors)
    for result in results:
        if isinstance(result, InferenceServerException):
            raise from_wire(result.message())
    return [{o.name: np.array(r.as_numpy(o.name)) for o in r.get_response().outputs} for r in results]


def get(port, path, data=None, **headers):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", data, headers)
    return opener.open(request).read().decode()


def wait_until(condition, limit_s=120):
    deadline = time.monotonic() + limit_s
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def shared_memory_of(processes):
    """There always is some."""
    regions = {Path(m.path) for p in processes for m in p.memory_maps() if m.path.startswith("/dev/shm/")}
    assert regions
    return regions


@contextmanager
def doomed_server(**options):
    """Gives its address, and a function that does `kill -9` to Triton and all of its processes."""

    def kill():
        for process in psutil.Process(server.process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.kill()

    stopped = False
    try:
        with digvideo.local_server(**options) as server:
            yield server.address, kill
            stopped = True
    except digvideo.ServerUnavailable:
        if not stopped:  # then it is the test's own failure, and not the launcher's report
            raise


@contextmanager
def web_for(server, *options):
    command = [DIGVIDEO, "web", f"--server={server.address}", "--web-port=0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, re.search(r"http://[\d.:]+", process.stderr.readline())[0]
        finally:
            process.terminate()
            log = process.stderr.read()
    assert (process.returncode, log) == (0, "")
