"""The methods. Each is a set of settings for the one pipeline."""

from typing import Literal

from digvideo.errors import InvalidRequest
from digvideo.names import Refinement, Reward
from digvideo.wire import Settings
from digvideo_server.config import Frozen, Profile, Weights
from digvideo_server.glance import CLOSE_GLANCE, QUICK_GLANCE
from digvideo_server.method.baselines import AKS_FPS, QFRAME_CANDIDATES

PAPER_REWARD_PIXELS = 262_144


class SceneRecipe(Frozen):
    """All that decides an index of scenes. The defaults are the paper's."""

    encoder_model: str
    encoder: Weights
    shortlist_encoder: Weights | None
    fps: float = 2
    crop_portrait: bool = True  # a centre crop of upright video keeps under half of its height
    prominence: float = 0.1
    coarse_stride: int = 1
    split_drift: float | None = None
    split_longer_than_s: float | None = None
    r_frame_pixels: int = PAPER_REWARD_PIXELS
    one_pass: bool = False  # decode roughly and once; r-frames are samples
    skips_flashes: bool = False


class EvenRecipe(Frozen):
    """An index of equal parts: so many, or so many a second."""

    count: int | None
    fps: float | None
    shortlist_encoder: Weights | None
    r_frame_pixels: int


class Recipe(Frozen):
    """How a question is treated. The defaults are the paper's."""

    classifier: Literal["reasoning", "examples", "global", "localized"] = "reasoning"
    index: SceneRecipe | EvenRecipe | None = None  # None spreads the frames evenly, whatever the question
    fps: float | None = None  # and this at a fixed rate, where the budget allows
    shortlist: int = 0
    prunes: bool = False  # whether the shortlist may be shorter, where few scenes match
    reward: Reward = "describe"
    weighs_similarity: bool = False  # whether the LMM's reward is scaled by the image-text model's agreement
    glance_scale: float = 1  # of the pictures that the LMM need not see in full
    reward_sees_options: bool = True
    rewards_in_flight: int
    refinement: Refinement = "paper"
    window: int = 2
    sampling: Literal["segments", "moments", "aks", "qframe"] = "segments"
    frames: int
    answer_pixels: int
    max_tokens: int = 256

    def uses_similarities(self) -> bool:
        return bool(self.shortlist) or self.reward == "clip" or self.sampling != "segments"


def recipe_for(settings: Settings, profile: Profile) -> Recipe:
    if settings.reward_model == "reward" and profile.reward != "reward":
        raise InvalidRequest("reward_model: the server's settings file names no separate reward model")
    given = settings.model_dump(include=set(Recipe.model_fields), exclude_none=True)
    recipe = _method(settings, profile).model_copy(update=given)
    if (index := recipe.index) is None:
        return recipe
    encoder = profile.weights["siglip_image"] if recipe.uses_similarities() else None
    if settings.r_frames or settings.r_frame_fps:
        index = _even(index.r_frame_pixels, settings.r_frames, settings.r_frame_fps)
    return recipe.model_copy(update={"index": index.model_copy(update={"shortlist_encoder": encoder})})


def _method(settings: Settings, profile: Profile) -> Recipe:
    base = Recipe(
        frames=profile.frames,
        answer_pixels=profile.answer_pixels,
        rewards_in_flight=profile.rewards_in_flight,
    )
    fields: dict[str, object]
    match settings.method:
        case "paper":
            index = SceneRecipe(
                encoder_model="dinov2_paper", encoder=profile.weights["dinov2_paper"], shortlist_encoder=None
            )
            fields = {
                "index": index,
                "answer_pixels": profile.paper_answer_pixels,
                "rewards_in_flight": profile.paper_rewards_in_flight,
            }
        case "dig":
            index = SceneRecipe(
                encoder_model="dinov2",
                encoder=profile.weights["dinov2"],
                shortlist_encoder=None,
                crop_portrait=False,
                coarse_stride=8,
                split_drift=0.2,
                split_longer_than_s=30,
                r_frame_pixels=profile.reward_pixels,
                one_pass=True,
                skips_flashes=True,
            )
            fields = {
                "classifier": "examples",
                "index": index,
                "shortlist": profile.shortlist,
                "reward": "yes_no",
                "reward_sees_options": profile.reward_sees_options,
                "sampling": "moments",
            }
            if profile.weighs_similarity:
                # Whoever sets a shortlist wants the LMM's own judgement of each scene on it.
                prunes = settings.shortlist is None
                scale = QUICK_GLANCE if prunes else CLOSE_GLANCE
                fields |= {"weighs_similarity": True, "prunes": prunes, "glance_scale": scale}
        case "aks" | "qframe":
            count, fps = (None, AKS_FPS) if settings.method == "aks" else (QFRAME_CANDIDATES, None)
            even = _even(profile.reward_pixels, count, fps)
            fields = {"classifier": "localized", "index": even, "reward": "clip", "sampling": settings.method}
        case "fps":
            fields = {"classifier": "global", "fps": 1, "frames": profile.max_answer_frames}
        case "uniform":
            fields = {"classifier": "global"}
    return base.model_copy(update=fields)


def _even(r_frame_pixels: int, count: int | None, fps: float | None) -> EvenRecipe:
    return EvenRecipe(
        count=count, fps=fps and float(fps), shortlist_encoder=None, r_frame_pixels=r_frame_pixels
    )
