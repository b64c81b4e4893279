"""Pictures that matter little to a question."""

from typing import Self

QUICK_GLANCE, CLOSE_GLANCE = 1 / 2, 3 / 4  # scales; a close one ranks scenes as well as the full picture


class Glance(bytes):
    """An image file that the local LMM may encode at a share of its usual side, which is quicker."""

    scale: float

    def __new__(cls, file: bytes, scale: float) -> Self:
        glance = super().__new__(cls, file)
        glance.scale = scale
        return glance
