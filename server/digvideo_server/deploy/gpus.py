"""The GPUs of this machine or container."""

import ctypes
import os
from typing import NamedTuple

from digvideo.wire.errors import ServerUnavailable

DEVICE_ORDER = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}  # in which nvidia-smi and the settings count GPUs
_NO_GPU = "the a100 profile finds no GPU ({}); give its container some (--gpus all), or use --profile local"


class Gpu(NamedTuple):
    name: str
    memory_bytes: int


def find_gpus() -> list[Gpu]:
    """As CUDA sees them. Of a card that MIG has split that is a slice, whose size nvidia-smi cannot query."""
    _check_visible(os.environ.get("CUDA_VISIBLE_DEVICES"))
    os.environ.update(DEVICE_ORDER)
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise ServerUnavailable(_NO_GPU.format("there is no NVIDIA driver")) from error

    def call(function: str, *arguments: object) -> None:
        if status := driver[function](*arguments):
            raise ServerUnavailable(_NO_GPU.format(f"{function} gave CUDA error {status}"))

    count, device, size, name = (
        ctypes.c_int(),
        ctypes.c_int(),
        ctypes.c_size_t(),
        ctypes.create_string_buffer(256),
    )
    call("cuInit", 0)  # it makes no context, and so takes none of a card's memory
    call("cuDeviceGetCount", ctypes.byref(count))
    gpus = []
    for number in range(count.value):
        call("cuDeviceGet", ctypes.byref(device), number)
        call("cuDeviceGetName", name, len(name), device)
        call("cuDeviceTotalMem_v2", ctypes.byref(size), device)
        gpus.append(Gpu(name.value.decode(), size.value))
    return gpus


def _check_visible(given: str | None) -> None:
    """NVIDIA's vLLM backend overwrites it with Triton's number for a GPU, which is then another card."""
    numbers = given.replace(" ", "").split(",") if given else []
    if numbers != [str(number) for number in range(len(numbers))]:
        raise ServerUnavailable(
            f"CUDA_VISIBLE_DEVICES={given} would not hold for vLLM's engines; unset it, and choose GPUs "
            "in the settings file (gpus, encoder_gpus) or give the container only those (--gpus)"
        )
