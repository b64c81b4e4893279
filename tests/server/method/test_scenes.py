import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from digvideo_server.method import coarse_to_fine, scenes
from digvideo_server.method.sample import ticks


def turning(*distances):
    """Unit vectors whose neighbours are these cosine distances apart."""
    angles = np.cumsum([0, *np.arccos(1 - np.array(distances))])
    return np.column_stack([np.cos(angles), np.sin(angles)])


def boundaries(vectors):
    return scenes.find_boundaries(vectors, prominence=0.1).tolist()


def test_a_boundary_needs_prominence_and_not_only_height():
    assert boundaries(turning(0, 0.15, 0, 0.09, 0, 0.5, 0.45, 0.52, 0)) == [2, 8]


def test_a_flat_peak_is_not_a_strict_maximum():
    assert boundaries(np.eye(3)[[0, 0, 1, 2, 2]]) == []


def test_the_start_and_the_end_count_as_boundaries_and_r_frames_are_midpoints():
    shown_s = np.arange(100) / 10
    samples_s = ticks(shown_s, 10, fps=2)
    edges_s = scenes.scene_edges(shown_s, 10, samples_s, np.array([4]))
    assert edges_s.tolist() == [0, 1.8, 10]
    assert scenes.r_frames(shown_s, edges_s).tolist() == [0.9, 5.9]


def test_one_frame_is_one_scene():
    shown_s = np.zeros(1)
    samples_s, found = (
        ticks(shown_s, 0.04, fps=2),
        scenes.find_boundaries(np.ones((1, 1)), 0.1),
    )
    assert scenes.scene_edges(shown_s, 0.04, samples_s, found).tolist() == [0, 0.04]


def test_a_slide_show_is_cut_where_its_slides_change():
    shown_s = np.array([0, 4.2, 60])
    samples_s = ticks(shown_s, 63, fps=2)
    found = scenes.find_boundaries(np.eye(3)[np.searchsorted(shown_s, samples_s)], 0.1)
    assert scenes.scene_edges(shown_s, 63, samples_s, found).tolist() == [0, 4.2, 60, 63]


def test_a_drifting_take_is_split_each_time_it_leaves_its_first_sample_behind():
    vectors = turning(*[0.005] * 24)  # 0.1 radians a sample; 0.2 in cosine distance is 0.64 radians
    assert boundaries(vectors) == []
    assert scenes.split_drifting(vectors, np.array([], int), 0.2, min_samples=4).tolist() == [7, 14, 21]


def test_a_long_take_is_split_into_equal_parts():
    assert scenes.split_long(200, np.array([20, 80]), max_samples=60).tolist() == [20, 80, 140]


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(2, 40)), min_size=1, max_size=12),
    st.sampled_from([4, 8]),
)
def test_coarse_to_fine_finds_the_boundaries_that_embedding_everything_finds(shots, stride):
    pictures = np.repeat(*zip(*shots, strict=True))  # few pictures, so that shots cut away and back
    vectors, thumbnails = np.eye(4)[pictures], pictures[:, None, None, None] * 60.0
    embedded, samples = {}, coarse_to_fine.coarse_samples(len(pictures), stride)
    while samples:
        embedded |= {sample: vectors[sample] for sample in samples}
        samples = coarse_to_fine.finer_samples(embedded, thumbnails, samples)
    gaps = np.split(pictures, range(stride, len(pictures), stride))
    assert len(embedded) <= len(gaps) + 1 + 3 * len(shots)
    assert boundaries(coarse_to_fine.fill_gaps(embedded)) == boundaries(vectors)
