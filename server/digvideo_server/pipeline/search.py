"""Find moments in every indexed video, by what is seen, said or written. No LMM is asked."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import cast, get_args

from digvideo.wire import video_requests
from digvideo.wire.names import Kind
from digvideo.wire.replies import Hit, Hits, Query, Result
from digvideo.wire.requests import Question
from digvideo.wire.settings import Settings
from digvideo_server.core.arrays import Floats
from digvideo_server.core.concurrency import Report, map_bounded
from digvideo_server.indexing.catalogue import Catalogue, Held
from digvideo_server.indexing.track import load_or_make
from digvideo_server.library.search_index import Sought, again_if_lost
from digvideo_server.library.videos import Store
from digvideo_server.method import hits
from digvideo_server.method.clues import is_foreign
from digvideo_server.method.hits import Match
from digvideo_server.method.times import read_times
from digvideo_server.method.wording import phrases_of, topic_words
from digvideo_server.models.served import Models
from digvideo_server.pipeline.across import answer_across
from digvideo_server.pipeline.divide import Divide
from digvideo_server.pipeline.ground import ground
from digvideo_server.pipeline.methods import recipe_for
from digvideo_server.pipeline.recipe import Inquiry

_LEAST_WANTED = 10  # so that a lower limit only shortens the list
_CANDIDATES = 20  # for each hit that is wanted, since many are neighbours
_RANKED_AT_ONCE = 4
_LEAST_YES = 2 / 3  # a video that was chosen for its likeness to the question needs more proof than that


class Search:
    def __init__(self, store: Store, catalogue: Catalogue, models: Models) -> None:
        self._store, self._catalogue, self._models, self._divide = store, catalogue, models, Divide(models)

    async def run(self, request: video_requests.Search, report: Report) -> Hits:
        kinds: list[Kind] = [kind for kind in get_args(Kind) if kind in (request.use or [kind])]
        for video_id in request.video_ids or ():
            async with self._store.using(video_id) as video:
                for kind in kinds:
                    await load_or_make(self._catalogue.tracks[kind], video, self._models, report)
        found = await again_if_lost(partial(self._find, request, kinds, report))
        if request.answer:
            found = await answer_across(found, partial(self._ask, request.query, kinds, report))
        return found.model_copy(update={"hits": found.hits[: request.limit]})

    async def _find(self, request: video_requests.Search, kinds: Sequence[Kind], report: Report) -> Hits:
        video_ids = {*request.video_ids} if request.video_ids else await asyncio.to_thread(self._store.ids)
        held = [track for track in await self._catalogue.update(video_ids, report) if track.kind in kinds]
        (_, worded), wanted = (
            await self._divide.examples.judge(request.query),
            max(request.limit, _LEAST_WANTED),
        )
        of_kinds = await map_bounded(
            partial(self._scored, request.query, worded, held, wanted), kinds, len(kinds)
        )
        best = hits.distinct(hits.corroborated([one for of_kind in of_kinds for one in of_kind]), wanted)
        current = Counter(track.name.video_id for track in held if track.is_current)
        return Hits(hits=self._named(best), unindexed=sum(current[one] < len(kinds) for one in video_ids))

    async def _scored(
        self, query: str, worded: bool | None, held: list[Held], wanted: int, kind: Kind
    ) -> list[tuple[Hit, Floats]]:
        tracks, places = [track.name for track in held if track.kind == kind], read_times(query, 1)[1]
        find = partial(self._store.search_index.find, tracks, count=_CANDIDATES * wanted)
        if kind == "pictures":
            vector = await self._models.embed_whole("siglip_text", query)
            matches = await asyncio.to_thread(
                find, Sought(await self._divide.examples.particular("siglip_text", vector), places=places)
            )
            doubted = is_foreign(query) or worded  # the image-text model knows only English
            scores = [hits.frame_score(match, doubted) for match in matches]
        else:
            (vector,) = await self._models.embed_texts("sentence", [query])
            matches = await asyncio.to_thread(
                find,
                Sought(
                    await self._divide.examples.particular("sentence", vector),
                    topic_words(query),
                    phrases_of(query),
                    places,
                ),
            )
            matches = hits.worth_ranking(matches, wanted)
            logits = await map_bounded(partial(self._rank, query), matches, _RANKED_AT_ONCE)
            scores = [hits.line_score(*pair, worded) for pair in zip(matches, logits, strict=True)]
        return [
            (_hit(kind, match, score), match.vector) for match, score in zip(matches, scores, strict=True)
        ]

    async def _rank(self, query: str, match: Match) -> float:
        """Alone, because a batch is padded to its longest passage."""
        return float((await self._models.embed_texts("ranker", [(query, match.entry.text or "")])).item())

    def _named(self, found: list[Hit]) -> list[Hit]:
        """Without the videos that were removed meanwhile."""
        records = ((hit, self._store.find(hit.video_id)) for hit in found)
        return [hit.model_copy(update={"name": record.video.name}) for hit, record in records if record]

    async def _ask(self, question: str, kinds: Sequence[Kind], report: Report, hit: Hit) -> Result:
        """With the tracks that its video has, so that a search never waits for one to be made."""
        async with self._store.using(hit.video_id) as video:
            indexed = self._catalogue.described(video.video).indexed
            settings = Settings(use=[kind for kind in kinds if kind in indexed] or ["pictures"])
            query_type, worded = await self._divide.classify(question, settings)
            query = Query(
                video_id=hit.video_id,
                question=Question(question=question),
                settings=settings,
                answer=True,
                progress=True,
                query_type=query_type,
                worded=worded,
                classify_s=0,
            )
            recipe = replace(
                recipe_for(settings, self._models.profile, query_type, worded), least_yes=_LEAST_YES
            )
            return cast(
                Result, await ground(Inquiry(query, video, self._models, report), recipe, lambda _: None)
            )


def _hit(kind: Kind, match: Match, score: float) -> Hit:
    shown = "frame" if kind == "pictures" else kind
    return Hit(**match.entry._asdict(), kind=shown, video_id=match.video_id, name="", score=score)
