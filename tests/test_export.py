import numpy as np
import pytest

from digvideo import DigvideoError
from digvideo_build.encoders import check_export
from digvideo_server.config import Weights


def test_an_export_that_loses_a_boundary_is_refused_although_its_vectors_are_close():
    def cut(angle):
        return np.array([[np.cos(a), np.sin(a)] for a in (0, 0, angle, angle)])

    weights = Weights(kind="dinov2", repo="dinov2", int8=True)
    check_export(weights, cut(0.55), cut(0.6))
    with pytest.raises(DigvideoError, match="other scene boundaries"):
        check_export(weights, cut(0.3), cut(0.6))
    with pytest.raises(DigvideoError, match="departs"):
        check_export(weights, cut(np.nan), cut(0.6))
