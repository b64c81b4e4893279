"""A server runs for as long as its LMM answers, in whichever profile is under test."""

import time

import psutil
import pytest

from digvideo import InvalidRequest, ServerUnavailable, local_server
from direct_lmm import sending
from serving import get

SILENCE_S = 6
REQUESTS = 16  # they fill the local LMM's queue, and two of the vLLM tier's batches


def is_engine(process, on_vllm):
    return process.name().startswith("VLLM::") if on_vllm else "/lmm/" in " ".join(process.cmdline())


def test_a_busy_or_idle_lmm_lives_and_a_frozen_one_stops_the_server(
    settings, free_port, tmp_path, monkeypatch
):
    monkeypatch.setenv("DIGVIDEO_LMM_SILENCE_S", str(SILENCE_S))
    options = {"data_dir": tmp_path, "max_requests": REQUESTS, "metrics_port": free_port()}
    options |= {"profile": "a100", "settings": settings} if settings else {}
    survived = []

    def serve():
        with local_server(**options) as server, sending(server.address) as send:
            send("a", max_tokens=1).result()  # a private server's LMM loads at its first call
            time.sleep(1.5 * SILENCE_S)
            assert 'cache="prompt_tokens"' not in get(options["metrics_port"], "/metrics")
            replies = [send("Go on.", max_tokens=2000, allowed_token_ids=[100]) for _ in range(REQUESTS)]
            time.sleep(1.5 * SILENCE_S)
            assert sum(reply.done() for reply in replies) <= 1  # a probe may have had its place
            survived.append(server.process.poll() is None)
            family = psutil.Process(server.process.pid).children(recursive=True)
            next(process for process in family if is_engine(process, bool(settings))).suspend()
            server.process.wait(60)

    with pytest.raises(ServerUnavailable, match=f"lmm gave no answer for {SILENCE_S} s"):
        serve()
    assert survived == [True]


def test_a_limit_that_is_no_duration_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("DIGVIDEO_LMM_SILENCE_S", "soon")
    refusal = pytest.raises(InvalidRequest, match=r"DIGVIDEO_LMM_SILENCE_S: .* \(got 'soon'\)")
    with refusal, local_server(data_dir=tmp_path, store_only=True):
        pass
