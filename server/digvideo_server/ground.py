"""The ensemble's second step: find the frames that a question rests on, and answer from them."""

import math
import zlib
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from digvideo.errors import InvalidRequest
from digvideo.wire import Query, Result, RewardedScene, Segment, Selection, Usage
from digvideo_server import telemetry
from digvideo_server.arrays import Floats, Indices
from digvideo_server.calls.answerer import answer
from digvideo_server.calls.tensors import Infer
from digvideo_server.concurrency import Report
from digvideo_server.config import Config
from digvideo_server.indexing import Indexer
from digvideo_server.method import baselines, moments
from digvideo_server.method.clues import Clues, read_clues
from digvideo_server.method.refine import refine
from digvideo_server.method.sample import Scenes, choose_frames, widen
from digvideo_server.pictures import Pictures
from digvideo_server.recipes import recipe_for
from digvideo_server.scoring import Scorer
from digvideo_server.store.indexes import Index
from digvideo_server.store.videos import Store, StoredVideo


class Ground:
    """What all questions share."""

    def __init__(self, infer: Infer, config: Config) -> None:
        self.infer, self.profile = infer, config.profile
        self.store, self.scorer = Store(config.data_dir), Scorer(infer, config)


class Grounding:
    """One question about one video."""

    def __init__(self, ground: Ground, video: StoredVideo, query: Query, report: Report) -> None:
        self._ground, self._video, self._query, self._report = ground, video, query, report
        self._recipe, self._timeline = recipe_for(query.settings, ground.profile), video.file.timeline
        self._timings_s = {"classify": query.classify_s}
        self._pictures = Pictures(video.file)
        self._glances_s: Floats = np.empty(0)

    async def select(self) -> Selection:
        ground, query, recipe = self._ground, self._query, self._recipe
        if query.query_type == "global" or not recipe.index:
            with self._timed("sample"):
                frames_s, segments_s = self._spread_over_the_video()
            return self._selection(frames_s, segments_s, [])

        with self._timed("index"):
            indexer = Indexer(ground.infer, self._video, recipe.index, self._report, ground.profile)
            index = await indexer.index()
            self._pictures = Pictures(self._video.file, (indexer.folder, index))
            scenes = Scenes(self._timeline.shown_s, index.edges_s, index.r_frames_s)
        with self._timed("shortlist"):
            clues, similarities = await self._compare(index)
        with self._timed("reward"):
            rewards = np.full(len(index.r_frames_s), np.nan)
            if not clues.only_times:
                rewards = await ground.scorer.rewards(
                    query, recipe, self._pictures, index, similarities, self._report
                )
        with self._timed("refine"):
            selected = scenes.at(np.array(clues.times_s))
            if not clues.only_times:
                selected = np.union1d(selected, refine(rewards, recipe.refinement))
        with self._timed("sample"):
            frames_s, segments_s = self._sample(scenes, clues, similarities, rewards, selected)
            if recipe.glance_scale < 1:
                focus = moments.in_focus(scenes, clues, similarities, selected)
                self._glances_s = frames_s[~focus[scenes.at(frames_s)]]
        return self._selection(frames_s, segments_s, _rewarded(index, rewards))

    async def ask(self, on_token: Callable[[str], None]) -> Result:
        recipe, profile = self._recipe, self._ground.profile
        if min(recipe.frames, len(self._timeline.shown_s)) > profile.max_answer_frames:
            raise InvalidRequest(
                f"frames: the answering model takes at most {profile.max_answer_frames} (got {recipe.frames})"
            )
        selection = await self.select()
        self._report("answer", 0, 1)
        with self._timed("decode"):
            frames_s = np.array(selection.frames_s)
            scales = np.where(np.isin(frames_s, self._glances_s), recipe.glance_scale, 1)
            jpegs = await self._pictures.at(frames_s, scales, recipe.answer_pixels)
        with self._timed("answer"):
            lmm = self._ground.scorer.lmms[profile.answer].replica_for(self._query.video_id)
            text, choice = await answer(
                lmm, self._query.question, selection.frames_s, jpegs, recipe.max_tokens, on_token
            )
        return Result(**dict(selection) | self._so_far(), answer=text, choice=choice)

    def _spread_over_the_video(self) -> tuple[Floats, Floats]:
        recipe, shown_s, duration_s = self._recipe, self._timeline.shown_s, self._timeline.duration_s
        whole_s = np.array([[0, duration_s]])
        if (
            recipe.fps
            and len(frames_s := baselines.fixed_rate(shown_s, duration_s, recipe.fps)) <= recipe.frames
        ):
            return frames_s, whole_s
        return choose_frames(shown_s, whole_s, recipe.frames), whole_s

    async def _compare(self, index: Index) -> tuple[Clues, Floats]:
        """The question's clues, and each scene's similarity to what they name, or else to the question."""
        asked, recipe, clues = self._query.question, self._recipe, Clues()
        if recipe.sampling == "moments":
            clues = read_clues(asked.question, asked.options, self._timeline.duration_s)
        if not recipe.uses_similarities():
            return clues, np.empty((0, len(index.r_frames_s)))
        options = () if recipe.sampling in ("aks", "qframe") else asked.options  # as in their own code
        texts = list(clues.things) or [" ".join([asked.question, *options])]
        return clues, await self._ground.scorer.similarities(index, texts)

    def _sample(
        self, scenes: Scenes, clues: Clues, similarities: Floats, rewards: Floats, selected: Indices
    ) -> tuple[Floats, Floats]:
        """The frames and the segments."""
        recipe = self._recipe
        match recipe.sampling:
            case "segments":
                segments_s = widen(scenes.edges_s, selected, recipe.window)
                return choose_frames(scenes.shown_s, segments_s, recipe.frames), segments_s
            case "moments":
                return moments.choose(
                    scenes, clues, similarities, rewards, selected, recipe.window, recipe.frames
                )
            case "aks":
                chosen = baselines.aks(similarities[0], recipe.frames)
            case "qframe":
                seed = zlib.crc32(self._query.question.question.encode())
                chosen = baselines.qframe(similarities[0], recipe.frames, seed)
        return scenes.r_frames_s[chosen], widen(scenes.edges_s, chosen, window=0)

    def _selection(self, frames_s: Floats, segments_s: Floats, scenes: list[RewardedScene]) -> Selection:
        return Selection(
            request_id=telemetry.trace().request_id,
            video_id=self._video.video.video_id,
            duration_s=self._timeline.duration_s,
            **self._query.question.model_dump(),
            query_type=self._query.query_type,
            frames_s=frames_s.tolist(),
            segments=[Segment(start_s=start_s, end_s=end_s) for start_s, end_s in segments_s],
            scenes=scenes,
            **self._so_far(),
        )

    def _timed(self, stage: str) -> AbstractContextManager[None]:
        return telemetry.timed(stage, self._timings_s)

    def _so_far(self) -> dict[str, Any]:
        """The fields of a result that every stage can add to."""
        usage = Counter(dict(self._query.usage)) + telemetry.trace().usage
        return {
            "timings_s": self._timings_s,
            "usage": Usage(**usage),
            "unreadable": self._video.file.unreadable(),
        }


def _rewarded(index: Index, rewards: Floats) -> list[RewardedScene]:
    edges_s = index.edges_s.tolist()
    return [
        RewardedScene(
            start_s=start_s, end_s=end_s, frame_s=frame_s, reward=None if math.isnan(reward) else reward
        )
        for start_s, end_s, frame_s, reward in zip(
            edges_s[:-1], edges_s[1:], index.r_frames_s.tolist(), rewards.tolist(), strict=True
        )
    ]
