"""DIG's retriever: shortlist scenes by image-text similarity, have an LMM reward them, and refine."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from digvideo.wire.names import Refinement, Reward
from digvideo.wire.requests import Question
from digvideo_server.core.arrays import Floats, Indices
from digvideo_server.core.concurrency import map_bounded
from digvideo_server.core.telemetry import timed
from digvideo_server.indexing.even_parts import EvenParts
from digvideo_server.indexing.index import Index
from digvideo_server.indexing.scenes import SceneTrack
from digvideo_server.method import baselines, reward
from digvideo_server.method.clues import Clues
from digvideo_server.method.refine import refine
from digvideo_server.method.sample import Scenes
from digvideo_server.models import rewarder
from digvideo_server.models.chat import Detail, Picture
from digvideo_server.pipeline.recipe import Inquiry, Scored

_R_FRAMES_AT_ONCE = 256  # in memory


@dataclass(frozen=True)
class SceneRetriever:
    """The defaults are the paper's."""

    track: SceneTrack | EvenParts
    reward_model: str
    rewards_in_flight: int
    follows_clues: bool = False
    matches_options: bool = True  # whether they are part of the text that scenes are compared with
    shortlist: int = 0
    prunes: bool = False  # whether the shortlist may be shorter, where few scenes match
    stops_early: bool = False  # whether scoring ends where further scenes no longer change the selection
    reward: Reward = "describe"
    small_rewarder: bool = False  # then its reward is scaled by the image-text model's agreement
    detail: Detail = "full"  # at which the LMM sees r-frames, but for the hopeful ones of a pruned list
    refinement: Refinement = "paper"

    async def prepare(self, track: Index) -> None:
        if self.reward != "clip" and not self._shortens(len(track.r_frames_s)):
            await track.prepare()

    async def retrieve(self, inquiry: Inquiry, track: Index) -> Scored:
        inquiry.frames.index = track
        scenes = Scenes(inquiry.timeline.shown_s, track.edges_s, track.r_frames_s)
        with timed("shortlist"):
            clues = inquiry.clues if self.follows_clues else Clues()
            similarities = await self._similarities(inquiry, track, clues)
        with timed("reward"):
            rewards = np.full(len(track.r_frames_s), np.nan)
            eligible = scenes.meeting(clues.spans_s) if clues.spans_s else np.arange(len(rewards))
            if not clues.only_times:
                rewards[eligible] = await self._rewards(inquiry, track, eligible, similarities[:, eligible])
        with timed("refine"):
            selected = scenes.at(np.array(clues.times_s))
            if not clues.only_times:
                selected = np.union1d(selected, eligible[refine(rewards[eligible], self.refinement)])
        return Scored(scenes, similarities, rewards, selected)

    async def _question(self, inquiry: Inquiry) -> Question:
        return await inquiry.in_english() if self.follows_clues else inquiry.question

    def _shortens(self, scenes: int) -> bool:
        return 0 < self.shortlist < scenes

    async def _similarities(self, inquiry: Inquiry, index: Index, clues: Clues) -> Floats:
        """Of each scene to the question, and then to each thing that the clues name."""
        if not self.track.shortlist_encoder:
            return np.empty((0, len(index.r_frames_s)))
        asked = await self._question(inquiry)
        text, models = " ".join([asked.question, *asked.options * self.matches_options]), inquiry.models
        if self.follows_clues:
            vectors = [await models.embed_whole("siglip_text", part) for part in (text, *clues.things)]
        else:  # the baselines cut a long text short, as their own code does
            vectors = list(await models.embed_texts("siglip_text", [text]))
        return np.asarray(np.array(vectors) @ index.r_frame_vectors.T)

    async def _rewards(self, inquiry: Inquiry, index: Index, scenes: Indices, similarities: Floats) -> Floats:
        if self.reward == "clip":
            return baselines.clip_score(similarities.max(axis=0))
        rewards, rounds = (
            np.full(len(scenes), np.nan),
            self._rounds(similarities, index.r_frame_vectors[scenes]),
        )
        # A long list is seen at one detail, so that the LMM's caches serve every later question.
        details = np.full(len(rewards), self.detail, object)
        if self.prunes:
            details[reward.hopeful(similarities)] = "full"
        for some in rounds:
            before = np.count_nonzero(~np.isnan(rewards))
            rewards[some] = await self._ask_the_lmm(inquiry, index, scenes[some], list(details[some]), before)
            if self.stops_early and reward.is_settled(rewards, some):
                break
        return rewards * reward.agreement(similarities) if self.small_rewarder else rewards

    def _rounds(self, similarities: Floats, vectors: Floats) -> Iterable[Indices]:
        if self.stops_early:
            return reward.rounds(similarities, vectors, self.shortlist)
        if self._shortens(len(vectors)):
            return [reward.shortlist(similarities, vectors, self.shortlist, self.prunes)]
        return [np.arange(len(vectors))]

    async def _ask_the_lmm(
        self, inquiry: Inquiry, index: Index, scenes: Indices, details: list[Detail], before: int
    ) -> list[float]:
        video_id, times_s, rewards = inquiry.query.video_id, index.r_frames_s[scenes], list[float]()
        chat = inquiry.models.chat(self.reward_model, video_id)
        asked = await self._question(inquiry)
        shown = Question(question=asked.question) if self.small_rewarder else asked
        style = "yes_no_small" if self.small_rewarder and self.reward == "yes_no" else self.reward

        async def score(r_frame: tuple[Picture, float]) -> float:
            return await rewarder.reward(chat, style, shown, *r_frame, inquiry.timeline.duration_s)

        def report(first: int, done: int, _: int) -> None:
            inquiry.report("reward", before + first + done, before + len(times_s))

        for first in range(0, len(times_s), _R_FRAMES_AT_ONCE):
            some = slice(first, first + _R_FRAMES_AT_ONCE)
            pictures = await inquiry.frames.load(chat, times_s[some], details[some], index.r_frame_pixels)
            r_frames = list(zip(pictures, times_s[some], strict=True))
            async with inquiry.models.gates[chat.name].enter(video_id):
                rewards += await map_bounded(score, r_frames, self.rewards_in_flight, partial(report, first))
        return rewards
