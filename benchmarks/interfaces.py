"""What each way in costs: one repeated selection through raw gRPC, the SDK and the CLI, and start-up."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import tritonclient.grpc as triton

from digvideo import Client, local_server

QUESTION = "What colour is the flower?"
DIGVIDEO = Path(sys.executable).with_name("digvideo")


def show(name, call, times=7):
    took_s = []
    for _ in range(times):
        started = time.perf_counter()
        call()
        took_s.append(time.perf_counter() - started)
    print(f"{name:46}{median(took_s):7.3f} s", flush=True)


def cli(*arguments):
    return lambda: subprocess.run([DIGVIDEO, *arguments], check=True, stdout=subprocess.DEVNULL)


def select_by_raw_grpc(address, video_id):
    arrays = {"video_id": np.array([video_id], object), "question": np.array([QUESTION], object)}
    inputs = [triton.InferInput(name, [1], "BYTES").set_data_from_numpy(a) for name, a in arrays.items()]
    inputs.append(triton.InferInput("answer", [1], "BOOL").set_data_from_numpy(np.array([False])))
    errors = []
    with triton.InferenceServerClient(address) as stock:
        stock.start_stream(lambda result, error: errors.append(error))
        stock.async_stream_infer("dig", inputs)
    assert errors == [None], errors


def measure(path):
    show("digvideo --help", cli("--help"))
    started = time.perf_counter()
    with local_server() as server, Client(server.address) as client:
        print(f"{'a server starts':46}{time.perf_counter() - started:7.3f} s")
        video_id = client.add(path).video_id
        client.select(video_id, QUESTION)
        show("select again, raw gRPC", lambda: select_by_raw_grpc(server.address, video_id))
        show("select again, SDK", lambda: client.select(video_id, QUESTION))
        show("select again, CLI", cli("select", video_id, QUESTION, "--server", server.address))
    show("ask, indexed video, CLI with no server running", cli("ask", path, QUESTION), times=1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    with tempfile.TemporaryDirectory() as os.environ["DIGVIDEO_DATA_DIR"]:
        measure(parser.parse_args().video)
