"""These tests talk to one real Triton server with real weights."""

import socket
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import tritonclient.grpc as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from digvideo import Client, local_server
from digvideo.errors import from_wire
from digvideo.launch import Launch
from digvideo_server.local.launcher import config_for


@dataclass
class Server:
    address: str
    http_port: int
    data_dir: Path
    media_dir: Path


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.create_server(("127.0.0.1", 0)) as probe:
            return probe.getsockname()[1]

    return find


@pytest.fixture(scope="session")
def server(tmp_path_factory, free_port):
    data_dir, media_dir, http_port = (
        tmp_path_factory.mktemp("störe"),
        tmp_path_factory.mktemp("媒体"),
        free_port(),
    )
    with local_server(data_dir=data_dir, media=[media_dir], http_port=http_port) as running:
        yield Server(running.address, http_port, data_dir, media_dir)


@pytest.fixture(scope="session")
def config(server):
    return config_for(Launch(data_dir=server.data_dir))


@pytest.fixture(scope="session")
def client(server):
    with Client(server.address) as client:
        yield client


@pytest.fixture(scope="session")
def demo(client, demo_file):
    return client.add(demo_file)


@pytest.fixture(scope="session")
def responses(server):
    """Calls a model with stock tritonclient, and returns the tensors of each response."""

    def call(model, inputs):
        tensors = [
            triton.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(array)
            for name, array in inputs.items()
        ]
        results = []
        with triton.InferenceServerClient(server.address) as stock:
            stock.start_stream(lambda result, error: results.append(error or result))
            stock.async_stream_infer(model, tensors)
        for result in results:
            if isinstance(result, InferenceServerException):
                raise from_wire(result.message())
        return [{o.name: np.array(r.as_numpy(o.name)) for o in r.get_response().outputs} for r in results]

    return call


@pytest.fixture(scope="session")
def infer(responses):
    """What BLS is to the server's code, so that a test can run that code against the real models."""

    async def infer(model, inputs, output, decoupled=False):
        return responses(model, inputs)[0][output]

    return infer
