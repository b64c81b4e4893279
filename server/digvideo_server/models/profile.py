"""The models that a server runs, and how much it can ask of them."""

from pydantic import Field

from digvideo_server.core.frozen import Frozen
from digvideo_server.models.remote.endpoint import Endpoint
from digvideo_server.models.weights import Weights


class Profile(Frozen):
    weights: dict[str, Weights]  # by Triton model
    endpoints: dict[str, Endpoint] = Field({})  # the chat models that other servers run
    replicas: dict[str, int] = Field({})
    # Each role names a chat model.
    classifier: str = "lmm"
    reward: str = "lmm"
    answer: str = "lmm"
    llm_settles_unclear: bool  # whether the classifier role beats calling an unclear question localized
    # Whether the reward model is so weak that the image-text model gets a say. Then it has its own prompt,
    # without the options: given a list of answers, it would say Yes to every frame.
    small_rewarder: bool
    lines: int  # of speech and on-screen text, in the evidence
    overview_lines: int  # for a global question
    frames: int
    max_answer_frames: int  # what the answer model's context holds
    pairs_frames: bool = False  # whether that model gets each two frames as a video
    answer_pixels: int
    keeps_samples: bool = False  # whether the index has them at that size
    paper_answer_pixels: int = 392 * 224
    reward_pixels: int
    shortlist: int
    stops_early: bool = False  # whether the shortlist is only the most that is scored
    rewards_in_flight: int
    paper_rewards_in_flight: int
    videos_at_once: int  # whose r-frames fit in one reward replica's KV cache together
    concurrency: int  # how many questions at once keep the models busy
    max_requests: int
    decode_gpus: tuple[int, ...] = ()

    @property
    def has_reader(self) -> bool:
        """Whether the answer model reads so poorly that another has the lines."""
        return "reader" in self.weights

    def chat_models(self) -> list[str]:
        return sorted({self.classifier, self.reward, self.answer})

    def replicas_of(self, model: str) -> list[str]:
        """The Triton models that run it."""
        return [] if model in self.endpoints else replica_names(model, self.replicas.get(model, 1))


def replica_names(model: str, count: int) -> list[str]:
    """Replicas are Triton models, not instances of one, so that a video can keep to the one that knows it."""
    return [model] if count == 1 else [f"{model}_{n}" for n in range(count)]
