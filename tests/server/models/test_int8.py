import platform

import pytest
import torch

from digvideo_server.models.local.int8 import Int8Linear

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="it is used only there")


@pytest.mark.parametrize("width", [960, 4304])
def test_a_few_huge_channels_do_not_drown_the_others_and_a_batch_changes_nothing(width):
    torch.manual_seed(0)
    weight, states = torch.randn(96, width), torch.randn(40, width)
    states[:, 7], weight[:, 7], states[3] = 100, 0, 0
    layer, exact = Int8Linear(weight), states @ weight.T
    assert (layer(states) - exact).norm() < 0.08 * exact.norm()  # unrotated, it is over 0.2
    torch.testing.assert_close(layer(states[:1]), layer(states)[:1])
