"""What a GPU runs, on the CPU: the screens and sounds of several videos in one batch."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from digvideo.wire.errors import ServerError
from digvideo.wire.paths import cache_dir
from digvideo_server.diagnostics import photos
from digvideo_server.media.side_streams import RATE
from digvideo_server.models.exports import ensure_exported
from digvideo_server.models.local import ocr_batches, whisper
from digvideo_server.models.weights import WHISPERS

pytestmark = pytest.mark.slow


def test_screens_that_are_read_together_each_give_their_own_text():
    def read(rows):
        photos.slide(rows).save(file := io.BytesIO(), "JPEG")
        return [box.text for box in ocr.read(file.getvalue(), None).read]

    ocr = ocr_batches.BatchedOcr(ocr_batches.Provider("CPUExecutionProvider", {}))
    slides = [
        ["Gate 47 closes at noon", "Bring a towel"],
        [],
        ["The meeting is in Lisbon"],
        ["Oslo", "Quito"],
    ]
    with ThreadPoolExecutor(len(slides)) as threads:
        assert list(threads.map(read, slides)) == slides


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_text_is_not_read_on_the_cpu_in_a_gpus_place():
    with pytest.raises(ServerError, match="no working CUDAExecutionProvider"):
        ocr_batches.BatchedOcr(ocr_batches.cuda(99))


def test_windows_that_are_heard_together_give_what_they_give_alone():
    ensure_exported(cache_dir(), [weights := WHISPERS["english_speech"]])
    alone = whisper.on_cores(weights.export_dir(cache_dir()), 1)
    together, narration = whisper.BatchedWhisper(alone._whisper), photos.narration() / np.float32(32768)
    sounds = [narration[: 2 * RATE], narration[2 * RATE :], narration]
    with ThreadPoolExecutor(len(sounds)) as threads:
        heard = list(threads.map(together.hear, sounds, ["en"] * len(sounds)))
    assert heard == [alone.hear(sound, "en") for sound in sounds]
    assert len({str(one.lines) for one in heard}) == len(sounds)
    languages = together.languages(narration).languages
    assert max(languages, key=languages.get) == "en"
