"""Making the server's Python: really, from conda-forge and PyPI, but with one small library."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from digvideo import ServerUnavailable, local_server
from digvideo.sdk.runtime import python
from digvideo.sdk.runtime.install import installed
from serving import wait_until

INSTALL = """
import pathlib, sys
from digvideo.sdk.runtime.install import installed
with installed(*map(pathlib.Path, sys.argv[1:])) as program:
    print(program)
"""


@pytest.fixture
def specs(tmp_path):
    shutil.copytree(python._SPECS, specs := tmp_path / "specs")
    (specs / "local.txt").write_text("idna")
    (specs / "pins.txt").write_text("idna==3.10")
    return specs


def start(specs, **environment):
    command = [sys.executable, "-c", INSTALL, specs, specs.with_name("run times")]
    return psutil.Popen(
        command, env=os.environ | environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def versions(program):
    code = "import sys, idna; print(*sys.version_info[:2], idna.__version__)"
    return subprocess.check_output([program, "-c", code], text=True).split()


@pytest.mark.slow
def test_after_a_kill_two_starts_make_one_runtime_which_then_needs_no_network(specs, tmp_path):
    killed = start(specs)
    wait_until(lambda: any(tmp_path.glob("run times/*/lib")))
    children = killed.children()
    killed.kill()
    killed.communicate(timeout=5)  # its children hold these pipes
    assert children
    assert not any(tmp_path.glob("run times/*/ready"))

    outputs = [process.communicate() for process in [start(specs), start(specs)]]
    (program,) = {stdout.strip() for stdout, _ in outputs}
    assert sorted("this happens once" in stderr for _, stderr in outputs) == [False, True]
    assert versions(program) == ["3", "12", "3.10"]
    assert list(tmp_path.glob("run times/*/")) == [Path(program).parents[1]]
    assert start(specs, HTTPS_PROXY="http://127.0.0.1:1").communicate() == (f"{program}\n", "")


@pytest.mark.slow
def test_new_pins_make_a_new_runtime_and_the_old_one_goes_once_it_is_unused(specs, tmp_path):
    with installed(specs, tmp_path / "runtimes") as old:
        os.utime(old.parents[1] / "ready", (0, time.time() - 8 * 24 * 3600))
        (specs / "pins.txt").write_text("idna==3.11")
        with installed(specs, tmp_path / "runtimes") as new:
            assert [versions(old)[2], versions(new)[2]] == ["3.10", "3.11"]
    with installed(specs, tmp_path / "runtimes"):
        assert [old.exists(), new.exists()] == [False, True]


@pytest.mark.slow
def test_a_failed_set_up_gives_its_reason(specs, tmp_path, capfd):
    (specs / "conda.txt").write_text("python ==3.12.999")
    with pytest.raises(ServerUnavailable, match="cannot set up"), installed(specs, tmp_path / "runtimes"):
        pass
    assert "3.12.999" in (reason := capfd.readouterr().err)
    assert "Traceback" not in reason


def test_the_servers_python_sees_this_digvideo_and_none_of_the_users_libraries(tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("__version__ = 'the one of the user'")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    code = "import json, numpy, digvideo; print(json.dumps([numpy.__version__, digvideo.__file__]))"
    with python.server_python() as server:
        numpy, file = json.loads(
            subprocess.check_output([server.program, "-c", code], env=server.environment)
        )
    assert numpy.startswith("1.")
    assert Path(file).samefile(sys.modules["digvideo"].__file__)


@pytest.mark.parametrize(
    ("program", "message"), [(sys.executable, "Python 3.12 with NumPy 1"), ("/no/python", "names no program")]
)
def test_a_named_python_that_cannot_run_triton_is_refused(program, message, monkeypatch, tmp_path):
    monkeypatch.setenv("DIGVIDEO_SERVER_PYTHON", program)
    with pytest.raises(ServerUnavailable, match=message), local_server(data_dir=tmp_path):
        pass


@pytest.mark.slow
def test_the_pins_meet_the_requirements():
    command = [Path(sys.executable).with_name("uv"), "pip", "compile", "local.txt", "--constraints=pins.txt"]
    options = (
        "--python-version=3.12",
        "--python-platform=x86_64-manylinux_2_35",
        "--no-header",
        "--no-annotate",
    )
    resolved = subprocess.check_output([*command, *options], cwd=python._SPECS, text=True)
    assert set(resolved.split()) <= set((python._SPECS / "pins.txt").read_text().split())
