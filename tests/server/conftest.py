"""These tests import the server's code, so they run on its Python."""

import os
import sys
from pathlib import Path

import pytest

import digvideo_build.photos
from digvideo.launch import Python


@pytest.fixture(scope="session")
def server_python():
    return Python(Path(sys.executable), dict(os.environ))


@pytest.fixture(scope="session")
def photos():
    return digvideo_build.photos
