"""What an index is kept under. When any of it changes, the index is made again."""

from types import ModuleType

from digvideo_server.config import Frozen
from digvideo_server.method import change, coarse_to_fine, flashes, sample, scenes
from digvideo_server.recipes import EvenRecipe, SceneRecipe
from digvideo_server.video import picture, timeline

_INDEX_VERSION = 1  # raise it when the same recipe and constants come to give another index
_OF_EVERY_INDEX, _OF_DIG = (picture, sample), (change, coarse_to_fine, flashes, scenes)


class Origin(Frozen):
    recipe: SceneRecipe | EvenRecipe
    constants: dict[str, object]
    reader_version: int
    index_version: int


def origin_of(recipe: SceneRecipe | EvenRecipe) -> Origin:
    modules = _OF_EVERY_INDEX + _OF_DIG * (isinstance(recipe, SceneRecipe) and recipe.one_pass)
    return Origin(
        recipe=recipe,
        constants={name: value for module in modules for name, value in _constants(module).items()},
        reader_version=timeline.READER_VERSION,
        index_version=_INDEX_VERSION,
    )


def _constants(module: ModuleType) -> dict[str, object]:
    """They are found and not listed, so that a new one cannot be forgotten."""
    return {
        f"{module.__name__.rpartition('.')[2]}.{name}": value
        for name, value in sorted(vars(module).items())
        if name.isupper() and isinstance(value, int | float | str | tuple)
    }
