"""What the local profile's rewards are made from."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from serving import SAUCER


@pytest.mark.parametrize(
    ("previews", "shortlist", "decoded"),
    [(True, None, 1), (False, None, 2), (False, 0, 7), (True, 0, 0)],
    ids=["the best match", "an index without previews", "every scene of that", "every scene, from previews"],
)
def test_which_r_frames_are_decoded_in_full(client, server, make_video, previews, shortlist, decoded):
    shots = [("brick", 3), ("coffee", 3), ("grass", 3), ("moon", 3), ("rocket", 3), ("chelsea", 3)]
    video = client.add(make_video(*shots, ("astronaut", 3 + decoded / 10)), use="pictures")  # a new video
    (index,) = (server.data_dir / "videos" / video.video_id / "indexes").iterdir()
    if not previews:
        (index / "previews.zip").unlink()
    scenes = client.select(video, SAUCER, shortlist=shortlist, use="pictures").scenes
    assert max(scenes, key=lambda scene: scene.reward or 0) == scenes[1]
    assert all(scene.reward is not None for scene in scenes) == (shortlist == 0)
    assert len(list(index.glob("*.jpg"))) == decoded


@pytest.mark.skipif(
    "avx512_bf16" not in Path("/proc/cpuinfo").read_text(),
    reason="only the bfloat16 kernels are known to be exact",
)
def test_a_reward_does_not_depend_on_its_batch_or_on_the_cache(client, demo):
    def rewards(question):
        return [scene.reward for scene in client.select(demo, question, shortlist=0).scenes]

    questions = [f"Where is the {thing} of the old, old story?" for thing in ("cat", "rocket", "cup", "flag")]
    with ThreadPoolExecutor() as threads:
        assert list(threads.map(rewards, questions)) == list(map(rewards, questions))
