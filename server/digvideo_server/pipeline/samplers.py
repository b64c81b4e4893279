"""Ways to spend a budget of frames on the evidence."""

import zlib

import numpy as np

from digvideo_server.core.arrays import Indices
from digvideo_server.method import baselines, moments
from digvideo_server.method.sample import Scenes, choose_frames, ticks, widen
from digvideo_server.models.chat import Detail
from digvideo_server.pipeline.recipe import Found, Inquiry, Sampled


def evenly(inquiry: Inquiry, evidence: Found, budget: int) -> Sampled:
    whole_s = np.array([[0, inquiry.timeline.duration_s]])
    return Sampled(choose_frames(inquiry.timeline.shown_s, whole_s, budget), whole_s)


def at_a_rate(inquiry: Inquiry, evidence: Found, budget: int, fps: float) -> Sampled:
    """Or evenly, if that would take more than the budget."""
    spread = evenly(inquiry, evidence, budget)
    frames_s = baselines.fixed_rate(inquiry.timeline.shown_s, inquiry.timeline.duration_s, fps)
    return spread._replace(frames_s=frames_s) if len(frames_s) <= budget else spread


def over_segments(inquiry: Inquiry, evidence: Found, budget: int, window: int) -> Sampled:
    scenes, *_, selected = evidence["scenes"]
    segments_s = widen(scenes.edges_s, selected, window)
    return Sampled(choose_frames(scenes.shown_s, segments_s, budget), segments_s)


def at_moments(inquiry: Inquiry, evidence: Found, budget: int, window: int, context: Detail) -> Sampled:
    """Frames of scenes that are unlikely to hold the answer get the detail of `context`."""
    if inquiry.clues.spans_s:
        return _at_times(inquiry, evidence, budget, context)
    if "scenes" not in evidence:
        return evenly(inquiry, evidence, budget)
    (scenes, similarities, rewards, selected), clues = evidence["scenes"], inquiry.clues
    frames_s, segments_s = moments.choose(scenes, clues, similarities, rewards, selected, window, budget)
    in_focus = moments.in_focus(scenes, clues, similarities, selected)[scenes.at(frames_s)]
    closest = similarities[0][scenes.at(frames_s)]
    order = np.lexsort((-closest, -np.nan_to_num(rewards[scenes.at(frames_s)]), ~in_focus))
    if clues.onset:
        onset_s = scenes.r_frames_s[moments.onset(similarities)]
        order = order[np.argsort(frames_s[order] != onset_s, kind="stable")]
    details: list[Detail] = ["full" if needed else context for needed in in_focus]
    # "What follows the parrot?" and its options resemble other scenes than the parrot's.
    scene = similarities[int(bool(clues.things and (clues.sides or clues.recurs)))].argmax()
    most_alike = scenes.r_frames_s[scene], similarities[:2, scene].max()
    return Sampled(frames_s, segments_s, details, ranked_s=frames_s[order].tolist(), closest=most_alike)


def _at_times(inquiry: Inquiry, evidence: Found, budget: int, context: Detail) -> Sampled:
    timeline, best_s = inquiry.timeline, np.empty(0)
    edges_s = np.array([0, *evidence.get("cuts_s", ()), timeline.duration_s])
    if scored := evidence.get("scenes"):
        scenes, _, rewards, _ = scored
        edges_s, best_s = scenes.edges_s, scenes.r_frames_s[np.argsort(-rewards)[: np.sum(rewards >= 0)]]
    spans_s = np.array(inquiry.clues.spans_s)
    frames_s, segments_s, kept_s = moments.at_times(timeline.shown_s, edges_s, spans_s, best_s, budget)
    details: list[Detail] = [
        "full" if time_s in kept_s or not len(kept_s) else context for time_s in frames_s
    ]
    return Sampled(
        frames_s, segments_s, details, ranked_s=list(dict.fromkeys([*kept_s.tolist(), *frames_s.tolist()]))
    )


def on_samples(inquiry: Inquiry, sampled: Sampled, fps: float) -> Sampled:
    """Whether or not they are stored yet, so that no answer depends on it. A named time stays exact."""
    if inquiry.clues.spans_s or inquiry.clues.times_s:
        return sampled
    samples_s = ticks(inquiry.timeline.shown_s, inquiry.timeline.duration_s, fps)
    frames_s = moments.on_samples(sampled.frames_s, samples_s, sampled.segments_s)
    moved = dict(zip(sampled.frames_s.tolist(), frames_s.tolist(), strict=True))
    return sampled._replace(frames_s=frames_s, ranked_s=[moved[time_s] for time_s in sampled.ranked_s])


def aks(inquiry: Inquiry, evidence: Found, budget: int) -> Sampled:
    parts, similarities, *_ = evidence["scenes"]
    return _r_frames(parts, baselines.aks(similarities[0], budget))


def qframe(inquiry: Inquiry, evidence: Found, budget: int) -> Sampled:
    (parts, similarities, *_), seed = evidence["scenes"], zlib.crc32(inquiry.question.question.encode())
    return _r_frames(parts, baselines.qframe(similarities[0], budget, seed))


def _r_frames(parts: Scenes, chosen: Indices) -> Sampled:
    return Sampled(parts.r_frames_s[chosen], widen(parts.edges_s, chosen, window=0))
