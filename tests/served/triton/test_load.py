"""Requests overlap, queues are bounded, and work stops when nobody waits for it."""

import asyncio
import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from urllib.error import HTTPError

import psutil
import pytest
import tritonclient.grpc as triton

from digvideo import AsyncClient, Client, DeadlineExceeded, ServerBusy, Token, VideoNotFound, local_server
from serving import DIGVIDEO, SAUCER, get, strings, wait_until

SLOW = {"method": "uniform", "frames": 89}  # most of a minute of the LMM's time
QUICK = {"method": "uniform", "frames": 1, "max_tokens": 2}


def cores_in_use(server):
    def cpu_s():
        """By process, since a cancelled decoder is killed."""
        found = {}
        for process in psutil.Process(server.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                found[process.pid] = sum(process.cpu_times()[:2])
        return found

    before = cpu_s()
    time.sleep(0.5)
    return sum(used_s - before.get(pid, 0) for pid, used_s in cpu_s().items()) / 0.5


def assert_it_stops(server, metric):
    wait_until(lambda: cores_in_use(server) < 0.3, limit_s=8)  # the step that is running goes to its end
    assert metric("digvideo_queue_depth") == 0


@contextmanager
def slow_question(client, video, **settings):
    with closing(client.stream(video, SAUCER, **SLOW | settings)) as events:
        next(events)
        yield events


def by_closing_a_stream(server, client, video):
    with slow_question(client, video):
        time.sleep(3)


def by_cancelling_a_task(server, client, video):
    async def ask():
        async with AsyncClient(server.address) as other:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(other.ask(video, SAUCER, **SLOW), 3)

    asyncio.run(ask())


def by_a_deadline(server, client, video):
    with pytest.raises(DeadlineExceeded):
        client.ask(video, SAUCER, **SLOW, timeout_s=3)


def by_a_deadline_over_http(server, client, video):
    body = {"video_id": video.video_id, "question": SAUCER, "settings": json.dumps(SLOW), "timeout_s": 3}
    with pytest.raises(HTTPError) as raised:
        get(server.http_port, "/v2/models/dig/generate", json.dumps(body).encode())
    assert b"DeadlineExceeded" in raised.value.read()


def by_stock_tritonclient(server, client, video):
    texts = {"video_id": video.video_id, "question": SAUCER, "settings": json.dumps(SLOW)}
    inputs = [triton.InferInput(n, [1], "BYTES").set_data_from_numpy(strings(t)) for n, t in texts.items()]
    with triton.InferenceServerClient(server.address) as stock:
        stock.start_stream(lambda result, error: None)
        stock.async_stream_infer("dig", inputs)
        time.sleep(3)
        stock.stop_stream(cancel_requests=True)


def by_killing_the_client(server, client, video):
    arguments = ["ask", video.video_id, SAUCER, "--method=uniform", "--frames=89", "--server", server.address]
    with subprocess.Popen([DIGVIDEO, *arguments]) as process:
        time.sleep(3)
        process.kill()


def while_classifying(server, client, video):
    with pytest.raises(DeadlineExceeded):
        client.ask(video, "Why does the cat watch the rocket?", method="paper", timeout_s=0.5)


def while_indexing(server, client, video):
    with pytest.raises(DeadlineExceeded):
        client.add(video, method="paper", timeout_s=4)


def while_writing(server, client, video):
    with closing(
        client.stream(video, "Write a long story about it.", **QUICK | {"max_tokens": 2000})
    ) as events:
        next(event for event in events if isinstance(event, Token))


@pytest.mark.parametrize(
    "give_up",
    [
        by_closing_a_stream,
        by_cancelling_a_task,
        by_a_deadline,
        by_a_deadline_over_http,
        by_stock_tritonclient,
        by_killing_the_client,
        while_classifying,
        while_indexing,
        while_writing,
    ],
)
def test_the_models_stop_when_a_request_is_given_up(server, client, fresh, metric, give_up):
    def stopped():
        return sum(metric("digvideo_requests_total", outcome=o) for o in ("Cancelled", "DeadlineExceeded"))

    before = stopped()
    give_up(server, client, fresh)
    assert_it_stops(server, metric)
    assert stopped() == before + 1


@pytest.fixture(scope="module")
def fresh(client, tmp_path_factory, photos):
    """A video that has no index, and whose frames the LMM has not seen."""
    path = tmp_path_factory.mktemp("fresh") / "fresh.mp4"
    photos.write_video(path, [("astronaut", 45), ("rocket", 45)])
    return client.upload(path)


def test_a_quick_question_overtakes_a_slow_one_and_an_indexing_job(server, client, demo, fresh, metric):
    with ThreadPoolExecutor() as threads, Client(server.address) as other, slow_question(client, fresh):
        indexing = threads.submit(other.add, fresh, method="paper")
        wait_until(lambda: metric("digvideo_queue_depth", queue="videos"))
        assert cores_in_use(server) > 0.5
        assert client.ask(demo, SAUCER, **QUICK).answer
        assert metric("digvideo_queue_depth") == 2
    assert "closed" in str(indexing.exception())
    assert_it_stops(server, metric)


def test_questions_from_different_clients_share_an_encoders_batches(server, metric):
    async def classify_all():
        clients = [AsyncClient(server.address) for _ in range(32)]
        await asyncio.gather(*(client.classify(SAUCER) for client in clients))
        await asyncio.gather(*(client.close() for client in clients))

    def counts():
        return [metric(name, model="sentence") for name in ("nv_inference_count", "nv_inference_exec_count")]

    before = counts()
    asyncio.run(classify_all())
    rows, batches = (now - then for now, then in zip(counts(), before, strict=True))
    assert batches < rows == 32


def test_removing_a_video_ends_its_indexing_and_leaves_nothing(server, client, make_video, metric):
    video = client.upload(make_video(("grass", 110), fps=2))
    folder = server.data_dir / "videos" / video.video_id
    with ThreadPoolExecutor() as threads:
        jobs = [threads.submit(client.add, video) for _ in range(2)]
        wait_until(lambda: metric("digvideo_queue_depth", queue="videos") == 2)
        client.remove(video)
        assert [type(job.exception()) for job in jobs] == [VideoNotFound] * 2
    assert not folder.exists()


def test_past_the_bound_a_question_is_refused_with_an_error_that_the_sdk_retries(demo_file, tmp_path):
    with (
        local_server(data_dir=tmp_path, max_requests=1) as server,
        Client(server.address, retries=0) as hasty,
        Client(server.address, retries=12) as patient,
        ThreadPoolExecutor() as threads,
    ):
        video = hasty.upload(demo_file)
        with slow_question(hasty, video):
            waiting = threads.submit(patient.select, video, SAUCER, method="uniform", frames=1)
            with pytest.raises(ServerBusy, match="limit of 1") as raised:
                hasty.ask(video, SAUCER, **QUICK)
            assert raised.value.retryable
            assert hasty.list()
        assert waiting.result().frames_s == [60]


def open_files(server):
    """Of the gateway and of Triton."""
    launcher = psutil.Process(server.pid)
    return sum(process.num_fds() for process in [launcher, *launcher.children()])


def test_answers_that_are_given_up_before_their_first_token_leave_no_socket_open(server, client, fresh):
    before = open_files(server)
    for frames in range(10, 15):
        with pytest.raises(DeadlineExceeded):
            client.ask(fresh, SAUCER, method="uniform", frames=frames, timeout_s=0.8)
    wait_until(lambda: open_files(server) <= before, limit_s=10)


def test_clients_that_got_errors_leave_no_socket_open(server):
    async def fail_and_go():
        async with AsyncClient(server.address) as client:
            for _ in range(6):
                with pytest.raises(VideoNotFound):
                    await client.ask("0" * 32, SAUCER)

    async def many():
        await asyncio.gather(*(fail_and_go() for _ in range(16)))

    before = open_files(server)
    asyncio.run(many())
    wait_until(lambda: open_files(server) <= before, limit_s=10)
