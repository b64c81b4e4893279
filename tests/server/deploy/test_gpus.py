import ctypes.util

import pytest

from digvideo import ServerUnavailable
from digvideo_server.deploy.gpus import find_gpus


@pytest.mark.parametrize("visible", ["2,3", "1,0", "MIG-d9a47cfb"])
def test_gpus_that_the_engines_would_number_otherwise_are_refused(monkeypatch, visible):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    with pytest.raises(ServerUnavailable, match=f"CUDA_VISIBLE_DEVICES={visible} would not hold"):
        find_gpus()


@pytest.mark.skipif(ctypes.util.find_library("cuda") is not None, reason="this machine has a driver")
def test_a_machine_with_no_driver_is_told_what_to_do(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    with pytest.raises(ServerUnavailable, match=r"no NVIDIA driver.*--profile local"):
        find_gpus()
