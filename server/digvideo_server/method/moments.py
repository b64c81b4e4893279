"""`dig`'s sampling: the moments that a question needs come first, and the rest of the budget is spread."""

from itertools import chain, zip_longest

import numpy as np

from digvideo_server.core.arrays import Floats, Indices, Mask
from digvideo_server.method.clues import Clues
from digvideo_server.method.reward import hopeful
from digvideo_server.method.sample import Scenes, choose_frames, frames_at, unite, widen

_MATCHES_FROM = 0.45  # of the way from a video's median similarity to its best
_RIVAL_FROM = 0.5  # of the best reward
_SCENES_BESIDE = 2
AROUND_S, _LEAST_S = 3, 0.001


def runs_of(similarities: Floats) -> list[Indices]:
    """The runs of scenes that match a text, the best first. One scene that does not is no break."""
    median = np.median(similarities)
    matching = np.flatnonzero(similarities >= median + _MATCHES_FROM * (similarities.max() - median))
    runs = np.split(matching, np.flatnonzero(np.diff(matching) > 2) + 1)
    return sorted(runs, key=lambda run: -similarities[run].max())


def onset(similarities: Floats) -> int:
    """The scene at which the question's best run starts."""
    return int(runs_of(similarities[0])[0][0])


def choose(
    scenes: Scenes,
    clues: Clues,
    similarities: Floats,
    rewards: Floats,
    selected: Indices,
    window: int,
    budget: int,
) -> tuple[Floats, Floats]:
    """The frames, and the segments that hold them."""
    segments_s = widen(scenes.edges_s, selected, window)
    # Clues are cheap guesses, so most of a large budget is the rewards'.
    most = min(budget - budget // 4, 6 + budget // 8)
    needed = list(dict.fromkeys(_needed_frames(scenes, clues, similarities)))[:most]
    best = scenes.r_frames_s[_best_scenes(similarities, rewards, selected, window)].tolist()
    count = min(max(len(needed) + 1, 5 * budget // 8), budget)
    kept_s = np.array(list(dict.fromkeys([*needed, *best]))[:count])
    # An r-frame can just miss the instant, so a quarter of the budget looks closer at the selected scenes.
    closer_s = widen(scenes.edges_s, selected, window=0)
    kept_s = choose_frames(scenes.shown_s, closer_s, min(len(kept_s) + budget // 4, budget), kept_s)
    frames_s = _on_r_frames(scenes, choose_frames(scenes.shown_s, segments_s, budget, kept_s), kept_s)
    return frames_s, widen(scenes.edges_s, selected, window, also=scenes.at(kept_s))


def at_times(
    shown_s: Floats, edges_s: Floats, spans_s: Floats, best_s: Floats, budget: int
) -> tuple[Floats, Floats, Floats]:
    """For a question that names times: the frames, their segments, and those of them that matter most.

    An instant is widened a little, but not into another scene.
    """
    starts_s, ends_s = spans_s.T
    instants_s = frames_at(shown_s, starts_s[is_instant := starts_s == ends_s])
    scene = np.searchsorted(edges_s[:-1], frames_at(shown_s, starts_s), side="right") - 1
    starts_s = np.where(is_instant, np.maximum(starts_s - AROUND_S, edges_s[scene]), starts_s)
    ends_s = np.where(is_instant, np.minimum(ends_s + AROUND_S, edges_s[scene + 1]), ends_s)
    starts_s = frames_at(shown_s, starts_s)
    segments_s = unite(np.column_stack([starts_s, np.maximum(ends_s, starts_s + _LEAST_S)]))
    inside_s = best_s[np.searchsorted(segments_s.ravel(), best_s, side="right") % 2 == 1]
    kept_s = np.array(list(dict.fromkeys([*instants_s, *inside_s[: budget // 2]]))[:budget])
    return choose_frames(shown_s, segments_s, budget, kept_s), segments_s, kept_s


def on_samples(frames_s: Floats, samples_s: Floats, segments_s: Floats) -> Floats:
    """Each frame gives way to the nearest sample in its segment, unless another frame is nearer to that."""
    moved_s = frames_s.copy()
    for start_s, end_s in segments_s:
        inside = np.flatnonzero((start_s <= frames_s) & (frames_s < end_s))
        if len(own_s := samples_s[slice(*np.searchsorted(samples_s, [start_s, end_s]))]):
            nearest_s = own_s[np.searchsorted((own_s[:-1] + own_s[1:]) / 2, frames_s[inside], side="right")]
            by_distance = np.argsort(np.abs(nearest_s - frames_s[inside]), kind="stable")
            moving = by_distance[np.unique(nearest_s[by_distance], return_index=True)[1]]
            moved_s[inside[moving]] = nearest_s[moving]
    return moved_s


def in_focus(scenes: Scenes, clues: Clues, similarities: Floats, selected: Indices) -> Mask:
    """The scenes in which the answer is likely to be. Frames of the others only give it context."""
    focus = hopeful(similarities)
    focus[selected] = focus[scenes.at(_needed_frames(scenes, clues, similarities))] = True
    return focus


def _needed_frames(scenes: Scenes, clues: Clues, similarities: Floats) -> Floats:
    """The most needed first. `similarities` has a row for the question, then for each thing that it names."""
    wishes = [[onset(similarities)]] if clues.onset else []
    for row in similarities[1:]:
        runs = runs_of(row)
        peaks = [run[row[run].argmax()] for run in runs]
        steps = range(1, _SCENES_BESIDE + 1)
        beside = [runs[0][-1 if side > 0 else 0] + side * step for step in steps for side in clues.sides]
        again = peaks if clues.recurs else [min(peaks)]  # in an order, it is the first showing that counts
        wishes.append([peaks[0], *beside, *again])
    by_turns = [s for s in chain(*zip_longest(*wishes)) if s is not None and 0 <= s < len(scenes.r_frames_s)]
    return np.append(frames_at(scenes.shown_s, np.array(clues.times_s)), scenes.r_frames_s[by_turns])


def _best_scenes(similarities: Floats, rewards: Floats, selected: Indices, window: int) -> list[int]:
    """The selected scenes and their close rivals, by reward; then matching neighbours, by similarity."""
    if not len(scored := np.flatnonzero(~np.isnan(rewards))):
        return []
    rivals = scored[np.isin(scored, selected) | (rewards[scored] > _RIVAL_FROM * rewards[scored].max())]
    closest = similarities.max(axis=0)
    matching = np.concatenate(runs_of(closest))
    near = matching[np.isin(matching, np.add.outer(selected, np.arange(-window, window + 1)))]
    return sorted(rivals, key=lambda n: -rewards[n]) + sorted(near, key=lambda n: -closest[n])


def _on_r_frames(scenes: Scenes, frames_s: Floats, fixed_s: Floats) -> Floats:
    """A scene's r-frame is stored, and the LMM may know it, so it stands in for a frame of its scene."""
    chosen = set(frames_s.tolist())
    for time_s in np.setdiff1d(frames_s, fixed_s):
        if (r_frame_s := scenes.r_frames_s[scenes.at(time_s)]) not in chosen:
            chosen ^= {time_s, r_frame_s}
    return np.array(sorted(chosen))
