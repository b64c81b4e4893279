"""What a web page, or another user of the machine, can get at: nothing."""

import json
import os
import stat
from pathlib import Path
from urllib.error import HTTPError

import psutil
import pytest

from chromium import chromium
from digvideo import Client, local_server
from digvideo.apps.cli import connect
from serving import get, shared_memory_of

KEY = "fedcba9876543210"
GENERATE = "/v2/models/videos/generate"


def removal(video):
    return json.dumps({"action": "remove", "arguments": json.dumps({"video_id": video.video_id})})


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.example"},
        {"Host": "localhost.other.example:8000"},
        {"Host": "other.example", "Origin": "http://other.example", "Sec-Fetch-Site": "same-origin"},
    ],
    ids=str,
)
def test_no_port_obeys_another_origin_or_a_foreign_host(server, client, demo, headers):
    for call in [(server.http_port, GENERATE, removal(demo).encode()), (server.metrics_port, "/metrics")]:
        with pytest.raises(HTTPError, match="403"):
            get(*call, **headers)
    assert client.status(demo.video_id)


def test_our_own_origin_and_names_are_obeyed(server):
    own = f"localhost:{server.http_port}"
    for headers in ({"Host": own, "Origin": f"http://{own}"}, {"Host": "[::1]:9", "Sec-Fetch-Site": "none"}):
        assert "concurrency" in get(server.http_port, GENERATE, b'{"action": "capacity"}', **headers)


def test_a_page_in_a_real_browser_cannot_remove_a_video(server, client, demo):
    post = "([url, body]) => fetch(url, {method: 'POST', mode: 'no-cors', body}).then(() => 'sent')"
    with chromium() as browser:
        page = browser.new_page()
        page.goto(f"http://localhost:{server.metrics_port}/metrics")  # any page on another origin will do
        assert (
            page.evaluate(post, [f"http://127.0.0.1:{server.http_port}{GENERATE}", removal(demo)]) == "sent"
        )
    assert client.status(demo.video_id)


def test_a_key_lets_a_proxy_use_its_own_host_and_shows_in_no_command_line(monkeypatch, tmp_path, free_port):
    monkeypatch.setenv("DIGVIDEO_API_KEY", KEY)
    listing = (port := free_port()), GENERATE, b'{"action": "list"}'
    with local_server(data_dir=tmp_path, store_only=True, http_port=port) as server:
        assert "videos" in get(*listing, **{"Host": "videos.example", "digvideo-key": KEY})
        with pytest.raises(HTTPError, match="403"):
            get(*listing, **{"Origin": "https://other.example", "digvideo-key": KEY})
        commands = [
            " ".join(p.cmdline()) for p in psutil.Process(server.process.pid).children(recursive=True)
        ]
    assert any("tritonserver" in command for command in commands)
    assert [command for command in commands if KEY in command or "restricted" in command] == []


def is_open_to_others(path):
    return bool(stat.S_IMODE(Path(path).stat().st_mode) & 0o077)


def test_private_servers_keep_their_sockets_memory_store_and_logs_to_their_owner(tmp_path, make_video):
    umask = os.umask(0)
    try:
        with (
            local_server(data_dir=tmp_path / "store", store_only=True) as server,
            local_server(data_dir=tmp_path / "store", store_only=True) as other,
            Client(server.address) as client,
        ):
            client.upload(make_video(("brick", 1)))
            family = [launcher := psutil.Process(server.process.pid), *launcher.children(recursive=True)]
            folder = Path(server.address.removeprefix("unix:")).parent
            paths = [
                *shared_memory_of(family),
                folder,
                server.log,
                server.log.parent,
                *tmp_path.glob("store/**"),
            ]
            assert list(filter(is_open_to_others, paths)) == []
            assert [c for p in family for c in p.net_connections() if c.status == psutil.CONN_LISTEN] == []
    finally:
        os.umask(umask)
    assert ["call=commit" in each.log.read_text() for each in (server, other)] == [True, False]


@pytest.mark.parametrize("ours", [True, False])
def test_the_server_on_the_default_port_is_used_only_if_it_is_this_users(
    server, monkeypatch, tmp_path, capsys, ours
):
    monkeypatch.setenv("DIGVIDEO_DATA_DIR", str(tmp_path))
    monkeypatch.setattr(connect, "DEFAULT_ADDRESS", server.address)
    monkeypatch.setattr(connect, "GRPC_PORT", int(server.address.rpartition(":")[2]))
    if not ours:
        monkeypatch.setattr("os.geteuid", lambda: os.getuid() + 1)
    with connect.find_server(None, [], store_only=True) as (address, _):
        assert (address == server.address) == ours
    assert (f"DIGVIDEO_SERVER={server.address}" in capsys.readouterr().err) != ours
