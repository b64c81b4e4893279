"""Pictures that matter little to a question."""


class Glance(bytes):
    """An image file that the local LMM may encode at half of its usual side, in a quarter of the time."""
