"""Lines and frames together: each brings the other, and both become a result's evidence."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from digvideo.wire.replies import Evidence, Line
from digvideo_server.method.clues import asks_what_is_said
from digvideo_server.method.hits import MOMENT_S
from digvideo_server.method.passages import Passage
from digvideo_server.method.sample import frames_at, unite
from digvideo_server.method.wording import repeats
from digvideo_server.models.chat import Detail
from digvideo_server.pipeline.recipe import Found, Hit, Hits, Inquiry, Sampled, Sampler

RELEVANT = 0  # a hit's score, from which it is likelier than the scenes to hold the answer
CLEARLY_RELEVANT = 6
_AROUND_S = 1
_SHOWN_WITHIN_S, _SCREENS_OF_A_SAYING = 10, 2


def with_lines(inquiry: Inquiry, found: Found, budget: int, sampler: Sampler, most_lines: int) -> Sampled:
    """Relevant lines take up to 3/8 of the frames, and the best frame up to a quarter of the lines."""
    sampled = sampler(inquiry, found, budget)
    if not (findings := [f for f in (found.get("text"), found.get("speech")) if f and f.best]):
        return sampled
    clues, best = inquiry.clues, sorted((h for f in findings for h in f.best), key=lambda hit: -hit.score)
    at_s, _ = next(iter(clues.places_s), (0, 0))
    if clues.only_times:  # what was there just then comes first, whatever its words
        kind = "speech" if asks_what_is_said(inquiry.question.question) else "text"
        best.sort(key=lambda hit: hit.passage.kind != kind)
        best.sort(key=lambda hit: not hit.passage.start_s <= np.mean(clues.places_s[0]) < hit.passage.end_s)
    elif screens := found.get("text"):
        best[1:1] = _shown_with(best[0], screens)
    hits = _within(best := [_cut(hit, at_s) for hit in best], most_lines - most_lines // 4)
    for frame_s in sampled.ranked_s[:1]:
        at_frame = (p for f in findings for p in f.track.passages if p.start_s <= frame_s < p.end_s)
        hits += [_cut(Hit(passage, -np.inf), frame_s) for passage in at_frame]
    hits = _within([*hits, *best], most_lines)
    if clues.spans_s or clues.only_times or inquiry.query.query_type == "global":
        return sampled._replace(hits=hits)
    relevant = [hit.passage for hit in hits if hit.score > RELEVANT or "scenes" not in found]
    count = 3 * budget // 8 if "scenes" in found else budget
    return _with_frames_of(relevant[:count], inquiry, sampled, budget)._replace(hits=hits)


def _shown_with(said: Hit, screens: Hits) -> list[Hit]:
    """What comes on the screen as it is spoken of, or just after, seldom has the question's words itself."""
    if said.passage.kind != "speech" or said.score <= RELEVANT:
        return []
    start_s, end_s = said.passage.start_s, said.passage.end_s + _SHOWN_WITHIN_S
    shown = [Hit(p, RELEVANT) for p in screens.track.passages if start_s <= p.start_s < end_s]
    shown.sort(key=lambda hit: (screens.nearness.get(hit.passage.text, 0) // 1, len(hit.passage.text)))
    return _within(shown[::-1], _SCREENS_OF_A_SAYING)


def evidence_of(inquiry: Inquiry, sampled: Sampled) -> list[Evidence]:
    strong = lines_in(inquiry, [hit for hit in sampled.hits if hit.score > RELEVANT])
    frames = frames_in(inquiry, sampled.ranked_s or sampled.frames_s.tolist())
    return list(dict.fromkeys([*strong, *frames, *lines_in(inquiry, sampled.hits)]))


def frames_in(inquiry: Inquiry, frames_s: Iterable[float]) -> list[Evidence]:
    return [Evidence(kind="frame", video_id=inquiry.query.video_id, start_s=t, end_s=t) for t in frames_s]


def lines_in(inquiry: Inquiry, hits: Iterable[Hit]) -> list[Evidence]:
    lines = (
        Evidence(
            **dict(line), kind=passage.kind, video_id=inquiry.query.video_id, translated=passage.translated
        )
        for passage, *_ in hits
        for line in passage.lines
    )
    return list(dict.fromkeys(lines))


def _cut(hit: Hit, at_s: float) -> Hit:
    """A line that is shown for long keeps the minute around this time, or the nearest."""

    def cut(line: Line) -> Line:
        start_s = max(line.start_s, min(at_s - MOMENT_S / 2, line.end_s - MOMENT_S))
        return Line(start_s=start_s, end_s=min(line.end_s, start_s + MOMENT_S), text=line.text)

    return hit._replace(passage=hit.passage._replace(lines=list(map(cut, hit.passage.lines))))


def _within(hits: Sequence[Hit], most_lines: int) -> list[Hit]:
    """As many as fit, but for those that repeat a better one, as a burned-in caption does."""
    kept: list[Hit] = []
    lines: set[Line] = set()
    for hit in hits:
        is_repeated = any(repeats(hit.passage.text, other.passage.text) for other in kept)
        if not is_repeated and len(lines | set(hit.passage.lines)) <= most_lines:
            kept.append(hit)
            lines.update(hit.passage.lines)
    return kept


def _with_frames_of(passages: Sequence[Passage], inquiry: Inquiry, sampled: Sampled, budget: int) -> Sampled:
    """They take the places of the frames that rank last."""
    if not passages:
        return sampled
    timeline, known_s = inquiry.timeline, sampled.frames_s.tolist()

    def frame_of(passage: Passage) -> Iterator[float]:
        yield from (time_s for time_s in sampled.ranked_s if passage.start_s <= time_s < passage.end_s)
        yield frames_at(timeline.shown_s, np.array([passage.middle_s])).item()

    new_s = [next(frame_of(passage)) for passage in passages]
    ranked_s = list(dict.fromkeys([*new_s, *(sampled.ranked_s or known_s)]))[:budget]
    details: dict[float, Detail] = dict(zip(known_s, sampled.details or (), strict=False))
    details[new_s[0]] = "full"
    added_s = np.array([[time_s, min(time_s + _AROUND_S, timeline.duration_s)] for time_s in new_s])
    return Sampled(
        frames_s := np.array(sorted(ranked_s)),
        unite(np.concatenate([sampled.segments_s, added_s])),
        [details.get(time_s, "medium") for time_s in frames_s],
        ranked_s=ranked_s,
        closest=sampled.closest,
    )
