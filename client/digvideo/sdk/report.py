"""One page that shows what a result rests on. It has no script, loads nothing, and escapes all text."""

import base64
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import Field

from digvideo.wire.clock import clock
from digvideo.wire.replies import Frame, Reply, Result, RewardedScene, Scene, Segment, Selection

PICTURE_PIXELS = 640 * 360
_TICK_STEPS_S = (0.1, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14_400, 28_800)
_MOST_TICKS = 8
_LABEL_GAP = 0.045  # of the timeline's width: closer frames share a label
_TEMPLATES = Environment(loader=PackageLoader(__package__, ""), autoescape=True, undefined=StrictUndefined)
_TEMPLATES.filters["clock"] = clock


class Timeline(Reply):
    """What is drawn of a selection, or of a video that has only been indexed."""

    duration_s: float
    scenes: list[RewardedScene | Scene]
    unreadable: list[Segment]
    segments: list[Segment] = Field([])
    frames_s: list[float] = Field([])

    @property
    def scored(self) -> list[RewardedScene]:
        return [one for one in self.scenes if isinstance(one, RewardedScene) and one.reward is not None]


def render(selection: Selection, frames: Sequence[Frame], note: str = "") -> str:
    """`note` says why there are no pictures, if there are none."""
    duration_s = selection.duration_s or max(segment.end_s for segment in selection.segments)
    pictures = [base64.b64encode(frame.jpeg).decode() for frame in frames] or [""] * len(selection.frames_s)
    timeline = Timeline.model_validate(dict(selection) | {"duration_s": duration_s})
    scored = timeline.scored
    return _TEMPLATES.get_template("report.html").render(
        selection=selection,
        answer=selection.answer if isinstance(selection, Result) else None,
        choice=selection.choice if isinstance(selection, Result) else None,
        found=not isinstance(selection, Result) or selection.found,
        citations=selection.citations if isinstance(selection, Result) and selection.singles_out else [],
        duration_s=duration_s,
        timeline=draw(timeline),
        cards=[
            {"time_s": time_s, "picture": picture, "reward": _reward_at(scored, time_s)}
            for time_s, picture in zip(selection.frames_s, pictures, strict=True)
        ],
        total_s=sum(selection.timings_s.values()),
        note=note,
    )


def draw(timeline: Timeline) -> str:
    """HTML that holds nobody's text, and is styled by timeline.css."""
    return _TEMPLATES.get_template("timeline.html").render(
        timeline=timeline,
        scored=timeline.scored,
        ticks_s=_ticks(timeline.duration_s),
        labels=_labels(timeline.frames_s, timeline.duration_s),
        place=lambda time_s: f"{100 * time_s / timeline.duration_s:.3f}%",
    )


def _ticks(duration_s: float) -> list[float]:
    step_s = next((step_s for step_s in _TICK_STEPS_S if duration_s / step_s <= _MOST_TICKS), duration_s)
    return [n * step_s for n in range(int(0.96 * duration_s / step_s) + 1)]


def _labels(frames_s: Sequence[float], duration_s: float) -> list[dict[str, Any]]:
    labels: list[dict[str, Any]] = []
    for number, time_s in enumerate(frames_s, 1):
        if labels and time_s - labels[-1]["end_s"] < _LABEL_GAP * duration_s:
            labels[-1] |= {"last": number, "end_s": time_s}
        else:
            labels.append({"first": number, "last": number, "start_s": time_s, "end_s": time_s})
    return labels


def _reward_at(scored: Sequence[RewardedScene], time_s: float) -> float | None:
    return next((scene.reward for scene in scored if scene.start_s <= time_s < scene.end_s), None)
