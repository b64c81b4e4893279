"""The methods. Each puts a recipe together from a classifier, retrievers and a sampler."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any, get_args

from digvideo.wire.errors import InvalidRequest
from digvideo.wire.names import Kind, Method, QueryType
from digvideo.wire.settings import Settings
from digvideo_server.indexing.chapters import ChapterTrack
from digvideo_server.indexing.even_parts import EvenParts
from digvideo_server.indexing.scenes import SceneTrack
from digvideo_server.indexing.screen_text import TextTrack
from digvideo_server.indexing.skim import Skim
from digvideo_server.indexing.speech import SpeechTrack
from digvideo_server.indexing.track import Track
from digvideo_server.method.baselines import AKS_FPS, QFRAME_CANDIDATES
from digvideo_server.method.reward import PAPER_REWARD_PIXELS
from digvideo_server.models.chat import Detail, Style
from digvideo_server.models.profile import Profile
from digvideo_server.models.weights import WHISPERS
from digvideo_server.pipeline import samplers
from digvideo_server.pipeline.answerers import by_reading, plainly
from digvideo_server.pipeline.evidence import with_lines
from digvideo_server.pipeline.excerpt import Excerpt
from digvideo_server.pipeline.line_retriever import LineRetriever, Overview
from digvideo_server.pipeline.reader_first import reader_first
from digvideo_server.pipeline.recipe import Recipe, Retriever, Sampler
from digvideo_server.pipeline.scene_retriever import SceneRetriever


def recipe_for(
    settings: Settings, profile: Profile, query_type: QueryType = "localized", worded: bool | None = False
) -> Recipe:
    if settings.get("reward_model") == "reward" and profile.reward != "reward":
        raise InvalidRequest("reward_model: the server's settings file names no separate reward model")
    recipe = _as_set(METHODS[settings.get("method", "dig")](settings, profile), settings)
    recipe = replace(recipe, style=Style(**_among(Style._fields, settings)))
    if query_type == "global" and recipe.retrievers:
        return _of_the_whole(recipe, profile)
    is_read = worded and profile.has_reader and {"scenes", "text"} <= recipe.retrievers.keys()
    if is_read and settings.keys().isdisjoint({"reward", "reward_model", "shortlist"}):
        # The LMM will not answer, so its rewards would only choose among frames that nothing looks at.
        return recipe_for(settings | Settings(reward="clip"), profile)
    return recipe


def _of_the_whole(recipe: Recipe, profile: Profile) -> Recipe:
    """All of the on-screen text would need the scenes, so beside speech it is only skimmed."""
    name = next((name for name in ("speech", "text") if name in recipe.retrievers), None)
    skim = (
        Skim(sentence=profile.weights["sentence"]) if {"speech", "text"} <= recipe.retrievers.keys() else None
    )
    overview = {name: Overview(recipe.retrievers[name].track, profile.overview_lines, skim)} if name else {}
    sampler = partial(with_lines, sampler=samplers.evenly, most_lines=profile.overview_lines)
    return replace(recipe, retrievers=overview, sampler=sampler, excerpt=None)


def scene_track(profile: Profile) -> SceneTrack:
    return SceneTrack(
        encoder_model="dinov2",
        encoder=profile.weights["dinov2"],
        shortlist_encoder=profile.weights["siglip_image"],
        crop_portrait=False,
        coarse_stride=8,
        split_drift=0.2,
        split_longer_than_s=30,
        r_frame_pixels=profile.reward_pixels,
        one_pass=True,
        skips_flashes=True,
        frame_pixels=profile.answer_pixels if profile.keeps_samples else 0,
    )


def speech_track(profile: Profile) -> SpeechTrack:
    return SpeechTrack.model_validate({name: profile.weights[name] for name in (*WHISPERS, "sentence")})


def text_track(profile: Profile) -> TextTrack:
    return TextTrack(scenes=scene_track(profile), sentence=profile.weights["sentence"])


def searched_tracks(profile: Profile) -> dict[Kind, Track[Any]]:
    return {"pictures": scene_track(profile), "speech": speech_track(profile), "text": text_track(profile)}


def chapter_track(profile: Profile) -> ChapterTrack:
    return ChapterTrack(
        text=text_track(profile),
        speech=speech_track(profile),
        captioner=profile.endpoints.get(profile.answer) or profile.weights[profile.answer],
        reader=profile.weights.get("reader"),
    )


def _paper(settings: Settings, profile: Profile) -> Recipe:
    compares = settings.get("shortlist") or settings.get("reward") == "clip"
    track = SceneTrack(
        encoder_model="dinov2_paper",
        encoder=profile.weights["dinov2_paper"],
        shortlist_encoder=profile.weights["siglip_image"] if compares else None,
        r_frame_pixels=PAPER_REWARD_PIXELS,
    )
    retrievers = _of_scenes(SceneRetriever(track, profile.reward, profile.paper_rewards_in_flight), settings)
    sampler = partial(samplers.over_segments, window=_window(settings))
    return Recipe("reasoning", retrievers, sampler, profile.frames, profile.paper_answer_pixels, plainly)


def _dig(settings: Settings, profile: Profile) -> Recipe:
    # Whoever sets a shortlist wants the LMM's own judgement of each scene on it.
    prunes = profile.small_rewarder and "shortlist" not in settings
    detail: Detail = "low" if prunes else "medium"
    retriever = SceneRetriever(
        scene_track(profile),
        profile.reward,
        profile.rewards_in_flight,
        follows_clues=True,
        shortlist=profile.shortlist,
        prunes=prunes,
        stops_early=profile.stops_early and "shortlist" not in settings,
        reward="yes_no",
        small_rewarder=profile.small_rewarder,
        detail=detail,
    )
    use = settings.get("use") or get_args(Kind)
    retrievers: dict[str, Retriever[Any]] = {**_of_scenes(retriever, settings)} if "pictures" in use else {}
    tracks: dict[str, SpeechTrack | TextTrack] = {
        "speech": speech_track(profile),
        "text": text_track(profile),
    }
    tracks = {name: track for name, track in tracks.items() if name in use}
    retrievers |= {name: LineRetriever(track) for name, track in tracks.items()}
    of_frames = partial(samplers.at_moments, window=_window(settings), context=detail)
    sampler = partial(with_lines, sampler=of_frames, most_lines=profile.lines)
    answerer = reader_first if profile.has_reader else by_reading
    return Recipe(
        "examples",
        retrievers,
        sampler,
        profile.frames,
        profile.answer_pixels,
        answerer,
        kept_in=scene_track(profile) if profile.keeps_samples else None,
        excerpt=Excerpt(scene_track(profile), tracks),
    )


def _among_candidates(sampler: Sampler, settings: Settings, profile: Profile, **spacing: float) -> Recipe:
    """As in their own code, the options play no part."""
    encoder = profile.weights["siglip_image"]
    track = EvenParts(**spacing, shortlist_encoder=encoder, r_frame_pixels=profile.reward_pixels)
    retriever = SceneRetriever(track, profile.reward, profile.rewards_in_flight, reward="clip")
    retrievers = _of_scenes(replace(retriever, matches_options=False), settings)
    return Recipe("localized", retrievers, sampler, profile.frames, profile.answer_pixels, plainly)


def _uniform(settings: Settings, profile: Profile) -> Recipe:
    return Recipe("global", {}, samplers.evenly, profile.frames, profile.answer_pixels, plainly)


def _fps(settings: Settings, profile: Profile) -> Recipe:
    sampler = partial(samplers.at_a_rate, fps=settings.get("fps") or 1)
    return Recipe("global", {}, sampler, profile.max_answer_frames, profile.answer_pixels, plainly)


METHODS: dict[Method, Callable[[Settings, Profile], Recipe]] = {
    "dig": _dig,
    "paper": _paper,
    "uniform": _uniform,
    "fps": _fps,
    "aks": partial(_among_candidates, samplers.aks, fps=AKS_FPS),
    "qframe": partial(_among_candidates, samplers.qframe, count=QFRAME_CANDIDATES),
}


def _window(settings: Settings) -> int:
    return 2 if (window := settings.get("window")) is None else window


def _of_scenes(retriever: SceneRetriever, settings: Settings) -> dict[str, SceneRetriever]:
    count, fps, track = settings.get("r_frames"), settings.get("r_frame_fps"), retriever.track
    if count or fps:
        encoder, pixels = track.shortlist_encoder, track.r_frame_pixels
        track = EvenParts(count=count, fps=fps, shortlist_encoder=encoder, r_frame_pixels=pixels)
    return {"scenes": _as_set(replace(retriever, track=track), settings)}


def _as_set[T: (Recipe, SceneRetriever)](part: T, settings: Settings) -> T:
    """A setting replaces the field of its name."""
    return replace(part, **_among([field.name for field in fields(part)], settings))


def _among(names: Sequence[str], settings: Settings) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name in names}
