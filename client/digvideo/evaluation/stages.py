"""Two stages judged apart from the answers: the classifier, and how well r-frames cover a video."""

from collections.abc import Sequence
from statistics import fmean

from digvideo.client import Client
from digvideo.errors import AccessDenied, DigvideoError, ServerUnavailable
from digvideo.evaluation.cases import Case
from digvideo.evaluation.scores import classifier_accuracy
from digvideo.evaluation.statistics import Estimate
from digvideo.names import Method
from digvideo.wire import Coverage, Reply


class CoverageSummary(Reply):
    videos: int
    means: dict[str, Coverage]  # for CAFS, UNI and FPS
    failures: dict[str, str]  # by video


def judge_classifier(client: Client, cases: Sequence[Case], method: Method) -> dict[str, dict[str, Estimate]]:
    """By benchmark and labelled query type. Each distinct question counts once."""
    graded: dict[str, dict[str, Case]] = {}
    for case in cases:
        if case.labels.query_type and case.row.question:
            graded.setdefault(case.benchmark, {})[case.row.question] = case
    return {
        benchmark: classifier_accuracy(
            [(case, {"query_type": client.classify(text, method=method)}) for text, case in distinct.items()]
        )
        for benchmark, distinct in graded.items()
    }


def judge_coverage(client: Client, cases: Sequence[Case], method: Method) -> CoverageSummary:
    """CAFS against a fixed count (UNI) and a fixed rate (FPS), all with the same mean number of r-frames."""
    videos, failures = [], {}
    for source, name in {case.row.source: case.row.video for case in cases if case.row.video}.items():
        try:
            videos.append(client.add(source, method=method))
        except ServerUnavailable, AccessDenied:
            raise
        except DigvideoError as error:
            failures[name] = str(error)
    if not videos:
        return CoverageSummary(videos=0, means={}, failures=failures)
    count = fmean(len(video.scenes) for video in videos)
    rate = count / fmean(video.duration_s for video in videos)
    found = {
        "CAFS": [client.coverage(video, method=method) for video in videos],
        "UNI": [client.coverage(video, method=method, r_frames=round(count)) for video in videos],
        "FPS": [client.coverage(video, method=method, r_frame_fps=rate) for video in videos],
    }
    means = {
        name: Coverage(
            **{field: fmean(getattr(one, field) for one in each) for field in Coverage.model_fields}
        )
        for name, each in found.items()
    }
    return CoverageSummary(videos=len(videos), means=means, failures=failures)
