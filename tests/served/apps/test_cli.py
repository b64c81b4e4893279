import json
import os
import pty
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from PIL import Image

from digvideo import Client, ServerUnavailable
from serving import DIGVIDEO, SAUCER, WITHOUT_MODELS, shared_memory_of, wait_until


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts the CLI with a store of its own."""
    monkeypatch.setenv("DIGVIDEO_DATA_DIR", str(tmp_path / "store"))
    monkeypatch.delenv("DIGVIDEO_SERVER", raising=False)
    started = []

    def start(*arguments, stderr=subprocess.PIPE, program=(DIGVIDEO,)):
        command = [*program, *map(str, arguments)]
        started.append(psutil.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True))
        return started[-1]

    yield start
    for process in started:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
        process.wait()


@pytest.fixture
def run(start):
    def run(*arguments):
        process = start(*arguments)
        stdout, stderr = process.communicate()
        assert process.returncode == 0, stderr
        return stdout

    return run


@pytest.fixture
def _on_the_server(start, server, monkeypatch):
    monkeypatch.setenv("DIGVIDEO_SERVER", server.address)


@pytest.fixture
def _no_server():
    with Client("127.0.0.1:8001") as client:
        if client.is_ready():
            pytest.skip("a server is running on the default port")


@pytest.mark.usefixtures("_on_the_server")
def test_ask_prints_the_answer_and_its_moments(run, demo):
    answer, _, seen, frames, *_ = run(
        "ask", demo.video_id, SAUCER, "--option", "Blue", "--option", "Red"
    ).splitlines()
    assert answer == "Red"
    assert (seen.split()[0], frames.split()[0]) == ("Seen", "Frames")
    assert "1:22.0" in set(seen.split()) & set(frames.split())


@pytest.mark.usefixtures("_on_the_server")
def test_select_saves_frames_at_display_size_under_names_in_time_order(run, demo_file, tmp_path):
    arguments = "--method", "uniform", "--frames", 12, "--save", tmp_path / "frames", "--json"
    selection = json.loads(run("select", demo_file, SAUCER, *arguments))
    files = sorted((tmp_path / "frames").iterdir())
    assert set(selection) == {
        "request_id",
        "video_id",
        "evidence",
        "duration_s",
        "question",
        "options",
        "usage",
        "query_type",
        "frames_s",
        "segments",
        "scenes",
        "timings_s",
        "unreadable",
    }
    assert [float(file.stem[9:-1]) for file in files] == selection["frames_s"] == list(range(5, 120, 10))
    assert {Image.open(file).size for file in files} == {(640, 480)}


@pytest.mark.usefixtures("_on_the_server")
def test_add_list_and_remove(run, make_video):
    added = json.loads(run("add", make_video(("text", 2), name="[bold]notes.mp4"), "--json"))
    assert added["scenes"] == [{"start_s": 0, "end_s": 2, "frame_s": 1}]
    assert [added["video_id"], "0:02.0", "640x480"] in [line.split()[:3] for line in run("list").splitlines()]
    assert "[bold]notes.mp4" in run("list")
    run("remove", added["video_id"])
    assert added["video_id"] not in [video["video_id"] for video in json.loads(run("list", "--json"))]


@pytest.mark.usefixtures("_on_the_server")
def test_a_terminal_gets_progress_bars_and_stdout_stays_json(start, make_video, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    process, drawn = start("add", make_video(("page", 2)), "--json", stderr=terminal), b""
    os.close(terminal)
    with suppress(OSError):  # how a terminal ends
        while True:
            drawn += os.read(screen, 65536)
    os.close(screen)
    assert b"Uploading" in drawn
    assert b"Finding scenes" in drawn
    assert json.loads(process.communicate()[0])["duration_s"] == 2


@pytest.mark.usefixtures("_on_the_server")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ask", "missing.mp4", SAUCER], "'missing.mp4' is neither a file nor a video id"),
        (["ask", __file__, SAUCER], "not a video"),
        (["ask", "0" * 32, ""], "must not be empty"),
        (["ask", "0" * 32, SAUCER], "has no video"),
        (["remove", "0" * 32], "has no video"),
        (["select", "0" * 32, SAUCER, "--frames", "-1"], "frames"),
        (["ask", "0" * 32, SAUCER, "--frames", "many"], "--frames"),
        (["ask", "0" * 32, SAUCER, "--method", "magic"], "--method"),
        (["list", "--json", "--server", "127.0.0.1:1"], "no server answers at 127.0.0.1:1"),
    ],
)
def test_a_failure_is_one_line(start, arguments, message):
    process = start(*arguments)
    stdout, stderr = process.communicate()
    assert (stdout, stderr.count("\n")) == ("", 1)
    assert message in stderr
    assert process.returncode in (1, 2)


def listening(processes):
    return [c.laddr for p in processes for c in p.net_connections() if c.status == psutil.CONN_LISTEN]


def wait_for_a_model(process):
    return family_once(
        process, lambda: any("models/lmm/" in " ".join(p.cmdline()) for p in process.children(True))
    )


def wait_for_index(process, folder):
    return family_once(process, lambda: any(folder.glob("store/videos/*/indexes/*")))


def family_once(process, condition):
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            if condition():
                return process.children(recursive=True)
        time.sleep(0.02)
    pytest.fail(process.communicate()[1])


def on_loopback(sockets):
    return {socket.ip.removeprefix("::ffff:") for socket in sockets} == {"127.0.0.1"}


@pytest.mark.usefixtures("_no_server")
def test_with_no_server_ask_starts_a_private_one_and_leaves_nothing_behind(start, run, make_video, tmp_path):
    path, shared_memory = make_video(("chelsea", 2)), set(Path("/dev/shm").iterdir())
    process = start("ask", path, "Which animal is looking at us?", "--frames", 1, "--json")
    family = wait_for_index(process, tmp_path)
    assert listening(family) == []
    result = json.loads(process.communicate()[0])
    assert "cat" in result["answer"].lower()
    assert [p for p in family if p.is_running()] == []
    assert set(Path("/dev/shm").iterdir()) == shared_memory
    assert list((tmp_path / "store").rglob("media")) == []
    assert result["video_id"] in run("list")


@pytest.mark.usefixtures("_no_server")
@pytest.mark.parametrize(
    ("moment", "stop"),
    [("starting", signal.SIGINT), ("starting", signal.SIGKILL), ("indexing", signal.SIGINT)],
)
def test_an_interrupted_command_leaves_no_process(start, demo_file, tmp_path, stop, moment):
    process = start("ask", demo_file, SAUCER)
    family = wait_for_index(process, tmp_path) if moment == "indexing" else wait_for_a_model(process)
    process.send_signal(stop)
    _, stderr = process.communicate()  # the launcher holds stderr open until it has cleaned up
    assert "Traceback" not in stderr
    assert process.returncode != 0
    assert [p for p in family[1:] if p.is_running()] == []


def test_serve_listens_on_loopback_refuses_a_taken_port_and_stops_on_sigterm(start, free_port, tmp_path):
    ports = {name: free_port() for name in ("grpc", "http", "metrics")}
    arguments = ["serve", "--data-dir", tmp_path / "served", *(f"--{n}-port={p}" for n, p in ports.items())]
    process = start(*arguments, program=WITHOUT_MODELS)
    assert any(line.startswith("Ready") for line in process.stderr)
    sockets = listening(family := process.children(recursive=True))
    assert on_loopback(sockets)
    assert {socket.port for socket in sockets} == set(ports.values())
    assert (tmp_path / "served" / "digvideo-store.json").exists()
    assert f"cannot listen on port {ports['grpc']}" in start(*arguments).communicate()[1]
    process.terminate()
    process.communicate()
    assert process.returncode == 0
    assert [p for p in family if p.is_running()] == []


@pytest.mark.parametrize("victims", [["serve"], ["launcher"], ["serve", "launcher"]], ids=" and ".join)
def test_nothing_outlives_a_kill_of_serve_or_of_its_launcher(start, free_port, make_video, victims):
    def gone(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    port = free_port()
    ports = f"--grpc-port={port}", f"--http-port={free_port()}", f"--metrics-port={free_port()}"
    process = start("serve", *ports, program=WITHOUT_MODELS)
    assert any(line.startswith("Ready") for line in process.stderr)
    with ThreadPoolExecutor() as threads, Client(f"127.0.0.1:{port}", retries=0) as client:
        video = client.upload(make_video(("moon", 1)))
        list(client.frames(video, [0]))
        (launcher,), family = process.children(), process.children(recursive=True)
        folder = Path(next(p for p in family if p.name() == "tritonserver").cwd())
        model = next(p for p in family if "models/videos/" in " ".join(p.cmdline()))
        # A request that draining would wait minutes for, and processes that cannot notice a loss.
        for decoder in model.children():
            decoder.suspend()
        wait_until(lambda: not any(folder.glob("tickets/*")))
        stuck = threads.submit(list, client.frames(video, [0]))
        wait_until(lambda: any(folder.glob("tickets/*")))
        model.suspend()
        shared_memory = shared_memory_of(family)
        for victim in victims:
            {"serve": process, "launcher": launcher}[victim].kill()
        wait_until(lambda: all(map(gone, family)) and not folder.exists(), limit_s=15)
        assert isinstance(stuck.exception(), ServerUnavailable)
    wait_until(lambda: not any(map(Path.exists, shared_memory)), limit_s=5)
    if victims == ["launcher"]:
        assert process.communicate()[1].endswith("digvideo: the server's launcher was killed by signal 9\n")
        assert process.returncode == 1


@pytest.mark.usefixtures("_no_server")
def test_a_model_that_is_killed_ends_the_command_with_one_line(start, demo_file, tmp_path):
    process = start("ask", demo_file, SAUCER)
    family = wait_for_index(process, tmp_path)
    next(p for p in family if "models/lmm/" in " ".join(p.cmdline())).kill()
    _, stderr = process.communicate()
    assert stderr.startswith("digvideo: the server stopped")
    assert (process.returncode, stderr.count("\n")) == (1, 1)
