"""The `local` profile."""

from digvideo_server.deploy.settings_file import SettingsFile
from digvideo_server.models.profile import Profile
from digvideo_server.models.weights import MULTILINGUAL, READER, Weights, in_precision


def local_profile(settings: SettingsFile) -> Profile:
    endpoints = settings.endpoints()
    reader = {} if "lmm" in endpoints else {"reader": READER}
    classifier = "classifier" if settings.classifier else "lmm"
    return Profile(
        weights=settings.weights(
            dinov2=Weights(kind="dinov2", repo="facebook/dinov2-small", precision="int8", side=126),
            **in_precision("int8", "siglip_image", *MULTILINGUAL),
            **reader,
        ),
        endpoints=endpoints,
        classifier=classifier,
        reward="reward" if settings.reward else "lmm",
        llm_settles_unclear=classifier in endpoints,
        small_rewarder=True,
        lines=12,
        overview_lines=14,
        frames=8,
        max_answer_frames=96,
        # SmolVLM2 spends 64 tokens on a picture of any size. At one size an r-frame is the same file in
        # both roles, so the LMM encodes it once.
        answer_pixels=262_144,
        reward_pixels=262_144,
        shortlist=6,
        rewards_in_flight=24,  # their questions fill the engine's steps
        paper_rewards_in_flight=8,  # the published recipe's batch
        videos_at_once=8,
        concurrency=4,
        max_requests=64,
    )
