"""Which scenes the LMM scores, and what its Yes and No are worth."""

import numpy as np

from digvideo_server.arrays import Floats, Indices


def shortlist(r_frame_vectors: Floats, question_vector: Floats, size: int) -> Indices:
    """The scenes whose r-frames are closest to the question in a joint image-text space, in time order."""
    return np.sort(np.argsort(-(r_frame_vectors @ question_vector), kind="stable")[:size])


def yes_no_reward(p_yes: float, p_no: float) -> float:
    return 100 * p_yes / (p_yes + p_no)
