import pytest

from digvideo import InvalidRequest
from digvideo.apps.bench import questions
from digvideo.apps.bench.figures import mean_stages, percentiles
from digvideo.apps.bench.meter import Reading, Scrape, metered


def reading_of(*busy, requests=2):
    """A scrape every 2 s, with each GPU's gauge."""
    scrapes = [
        Scrape(2 * n, [("nv_gpu_utilization", "", str(x)) for x in gpus]) for n, gpus in enumerate(busy)
    ]
    scrapes[-1].series.append(("digvideo_requests_total", '{call="dig",outcome="ok"}', str(requests)))
    (reading := Reading(scrapes)).vouch("dig", 2)
    return reading


def test_gpu_seconds_are_each_cards_busy_share_over_time():
    reading = reading_of([0, 0], [1, 0.5], [0.25, 0], [0, 0])
    assert (reading.gpu_s(6), reading.notes) == (3.5, [])
    assert "other clients" in reading_of([1], [1], requests=3).notes[0]


@pytest.mark.parametrize(
    ("busy", "requests", "took_s", "why"),
    [([], 2, 9, "no GPU"), ([0], 2, 9, "MIG"), ([1], 2, 1, "too brief"), ([1], 1, 9, "another server's")],
)
def test_gpu_seconds_that_cannot_be_known_are_not_given(busy, requests, took_s, why):
    reading = reading_of(busy, busy, requests=requests)
    assert reading.gpu_s(took_s) is None
    assert why in reading.notes[0]


def test_work_goes_on_without_metrics(free_port):
    with metered(address := f"127.0.0.1:{free_port()}") as reading:
        pass
    assert (reading.gpu_s(9), reading.cached_share()) == (None, None)
    assert f"{address} cannot be read" in reading.notes[0]


def test_percentiles_are_times_that_were_seen_and_unexplained_time_is_a_stage():
    assert percentiles(range(200, 0, -1)) == {"p50": 100, "p90": 180, "p99": 198}
    stages_s = mean_stages([(10, {"reward": 2, "answer": 1}), (4, {"answer": 3})])
    assert list(stages_s.items()) == [("other", 4), ("answer", 2), ("reward", 1)]


def test_a_file_gives_each_question_about_these_videos_once(tmp_path):
    videos, file = [tmp_path / "a.mp4", tmp_path / "b.mp4"], tmp_path / "questions.csv"
    for video in videos:
        video.touch()
    file.write_text("video,question\na.mp4,Who?\n./a.mp4,Who?\nother.mp4,\n,Why?\n")
    asked = sorted((one.source.name, one.question) for one in questions.from_file(file, videos))
    assert asked == [("a.mp4", "Who?"), ("a.mp4", "Why?"), ("b.mp4", "Why?")]
    for rows, why in {"other.mp4,Who?": "no question in it", "a.mp4,": "question"}.items():
        file.write_text(f"video,question\n{rows}\n")
        with pytest.raises(InvalidRequest, match=why):
            questions.from_file(file, videos)
