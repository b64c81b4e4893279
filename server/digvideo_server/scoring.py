"""How much each scene has to do with a question: by image-text similarity, and by an LMM's reward."""

from collections import defaultdict
from functools import partial

import numpy as np

from digvideo.wire import Query, Question
from digvideo_server.arrays import Floats
from digvideo_server.calls.encoders import TextEncoder
from digvideo_server.calls.lmm import Lmm
from digvideo_server.calls.rewarder import Rewarder
from digvideo_server.calls.tensors import Infer
from digvideo_server.concurrency import KeyedGate, Report, map_bounded
from digvideo_server.config import Config
from digvideo_server.method import baselines, reward
from digvideo_server.pictures import Pictures
from digvideo_server.recipes import Recipe
from digvideo_server.store.indexes import Index

_R_FRAMES_AT_ONCE = 256  # in memory


class Scorer:
    def __init__(self, infer: Infer, config: Config) -> None:
        self._profile, self._encoder = config.profile, TextEncoder(infer, config, "siglip_text")
        self.lmms = {name: Lmm(infer, config, name) for name in {self._profile.reward, self._profile.answer}}
        # One for each reward replica, so that the videos being scored do not evict each other's frames.
        self._gates: defaultdict[str, KeyedGate] = defaultdict(
            lambda: KeyedGate(self._profile.videos_at_once)
        )

    async def similarities(self, index: Index, texts: list[str]) -> Floats:
        """A row for each text, and a column for each scene."""
        similarities: Floats = await self._encoder.embed(texts) @ index.r_frame_vectors.T
        return similarities

    async def rewards(
        self,
        query: Query,
        recipe: Recipe,
        pictures: Pictures,
        index: Index,
        similarities: Floats,
        report: Report,
    ) -> Floats:
        """One for each scene: NaN for those that were not scored."""
        if recipe.reward == "clip":
            return baselines.clip_score(similarities.max(axis=0))
        rewards = np.full(len(index.r_frames_s), np.nan)
        if not 0 < recipe.shortlist < len(rewards):
            candidates = np.arange(len(rewards))
        else:
            candidates = reward.shortlist(
                similarities, index.r_frame_vectors, recipe.shortlist, recipe.prunes
            )
        # A long list is seen at one scale, so that the LMM's caches serve every later question.
        scales = np.full(len(candidates), recipe.glance_scale)
        if recipe.prunes:
            scales[reward.hopeful(similarities)[candidates]] = 1
        times_s, duration_s = index.r_frames_s[candidates], index.edges_s[-1]
        rewards[candidates] = await self._ask_the_lmm(
            query, recipe, pictures, times_s, scales, duration_s, report
        )
        return rewards * reward.agreement(similarities) if recipe.weighs_similarity else rewards

    async def _ask_the_lmm(
        self,
        query: Query,
        recipe: Recipe,
        pictures: Pictures,
        times_s: Floats,
        scales: Floats,
        duration_s: float,
        report: Report,
    ) -> list[float]:
        lmm = self.lmms[query.settings.reward_model or self._profile.reward].replica_for(query.video_id)
        shown = query.question if recipe.reward_sees_options else Question(question=query.question.question)
        rewarder, rewards = Rewarder(lmm, recipe.reward, shown, duration_s), list[float]()

        def report_from(first: int, done: int, _: int) -> None:
            report("reward", first + done, len(times_s))

        for first in range(0, len(times_s), _R_FRAMES_AT_ONCE):
            some = slice(first, first + _R_FRAMES_AT_ONCE)
            pairs = list(zip(await pictures.at(times_s[some], scales[some]), times_s[some], strict=True))
            async with self._gates[lmm.model].enter(query.video_id):
                rewards += await map_bounded(
                    lambda pair: rewarder.score(*pair),
                    pairs,
                    recipe.rewards_in_flight,
                    partial(report_from, first),
                )
        return rewards
