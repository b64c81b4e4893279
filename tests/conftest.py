import pytest
from hypothesis import settings

from digvideo_build import photos

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=200, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def demo_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("media") / "demo.mp4"
    photos.write_video(path, photos.DEMO)
    return path


@pytest.fixture
def make_video(tmp_path):
    """Writes a video of (photograph, seconds) shots."""

    def make(*shots, name="shots.mp4"):
        photos.write_video(tmp_path / name, shots)
        return tmp_path / name

    return make
