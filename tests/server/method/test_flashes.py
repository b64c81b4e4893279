import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from digvideo_server.method import flashes
from digvideo_server.method.sample import ticks

ROOM, STREET = np.random.default_rng(0).integers(20, 160, (2, 16, 16, 3), np.uint8)


def lit(picture, gain):
    return (picture.astype(int) + gain).clip(max=255).astype(np.uint8)


def sampled(frames, fps):
    """The frame that each sample shows once flashes have been replaced, and how many were probed."""
    shown_s, duration_s = np.arange(len(frames)) / fps, len(frames) / fps
    samples_s = ticks(shown_s, duration_s, 2)
    numbers = np.searchsorted(shown_s, samples_s)
    suspects = flashes.suspects(frames[numbers])
    for sample, row_s in zip(suspects, flashes.probes(shown_s, samples_s[suspects]), strict=True):
        row, time_s = np.searchsorted(shown_s, row_s), samples_s[sample]
        probe = flashes.stand_in(frames[numbers[sample]], frames[row], time_s, duration_s - time_s)
        numbers[sample] = numbers[sample] if probe is None else row[probe]
    return numbers, len(suspects)


@example(10, {0: (2, 40), 1: (1, 40)})
@given(
    st.sampled_from([10, 24, 25, 30, 60]),
    st.dictionaries(st.integers(0, 15), st.tuples(st.integers(1, 2), st.integers(40, 255)), max_size=3),
)
def test_no_sample_is_a_flash_wherever_it_falls(fps, flashed):
    clean = np.repeat([ROOM, STREET], 4 * fps, axis=0)
    frames = clean.copy()
    for sample, (length, gain) in flashed.items():
        span = slice(first := sample * fps // 2, first + length)
        frames[span] = lit(clean[span], 255 if 5 <= sample <= 10 else gain)  # by a cut, it must outshine both
    numbers, _ = sampled(frames, fps)
    assert (frames[numbers] == clean[numbers]).all()
    assert (np.diff(numbers) >= (fps > 10)).all()  # at 10 a second, one frame can lie beside two flashes


@given(st.sampled_from([10, 25, 30]), st.floats(0.35, 3), st.floats(1, 2), st.sampled_from([ROOM, STREET]))
def test_a_brief_bright_shot_keeps_its_samples(fps, length_s, start_s, picture):
    frames = np.array([ROOM] * 6 * fps)
    frames[(first := round(start_s * fps)) : first + round(length_s * fps)] = lit(picture, 150)
    assert sampled(frames, fps)[0].tolist() == [sample * fps // 2 for sample in range(12)]


def test_a_flash_that_fades_is_replaced_by_a_frame_without_it():
    frames = np.array([ROOM] * 100)
    frames[49:53] = [lit(ROOM, gain) for gain in (60, 200, 120, 60)]
    assert (frames[sampled(frames, 25)[0]] == ROOM).all()


@pytest.mark.parametrize("second", [STREET, lit(STREET, 90), lit(ROOM, 90)])
def test_a_cut_costs_no_probes(second):
    assert sampled(np.repeat([ROOM, second], 100, axis=0), 25)[1] == 0


def test_a_small_thing_that_shows_for_one_frame_is_no_flash():
    frames = np.array([ROOM] * 100)
    frames[50, :3, :3] = 255
    assert 50 in sampled(frames, 25)[0]
