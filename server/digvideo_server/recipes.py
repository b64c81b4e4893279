"""The methods. Each is a set of settings for the one pipeline."""

from typing import Literal

from digvideo.names import Refinement
from digvideo.wire import Settings
from digvideo_server.config import Frozen, Profile, Weights

PAPER_REWARD_PIXELS = 262_144


class IndexRecipe(Frozen):
    """All that decides an index. The defaults are the paper's."""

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


class Recipe(Frozen):
    """How a question is treated. The defaults are the paper's."""

    classifier: Literal["reasoning", "examples", "none"] = "reasoning"
    index: IndexRecipe | None  # None spreads the frames evenly, whatever the question
    shortlist: int = 0
    reward: Literal["describe", "yes_no"] = "describe"
    reward_sees_options: bool = True
    refinement: Refinement = "paper"
    window: int = 2
    keep_best_r_frames: bool = False
    frames: int
    answer_pixels: int
    max_tokens: int = 256


def recipe_for(settings: Settings, profile: Profile) -> Recipe:
    weights = profile.weights
    match settings.method:
        case "paper":
            index = IndexRecipe(
                encoder_model="dinov2_paper",
                encoder=weights["dinov2_paper"],
                shortlist_encoder=weights["siglip_image"] if settings.shortlist else None,
            )
            recipe = Recipe(index=index, frames=profile.frames, answer_pixels=profile.paper_answer_pixels)
        case "dig":
            index = IndexRecipe(
                encoder_model="dinov2",
                encoder=weights["dinov2"],
                shortlist_encoder=weights["siglip_image"],
                crop_portrait=False,
                coarse_stride=8,
                split_drift=0.2,
                split_longer_than_s=30,
                r_frame_pixels=profile.reward_pixels,
            )
            recipe = Recipe(
                classifier="examples",
                index=index,
                shortlist=profile.shortlist,
                reward="yes_no",
                reward_sees_options=profile.reward_sees_options,
                keep_best_r_frames=True,
                frames=profile.frames,
                answer_pixels=profile.answer_pixels,
            )
        case "uniform":
            recipe = Recipe(
                classifier="none", index=None, frames=profile.frames, answer_pixels=profile.answer_pixels
            )
    return recipe.model_copy(update=settings.model_dump(include=set(Recipe.model_fields), exclude_none=True))
