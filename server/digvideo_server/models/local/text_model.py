"""A chat model of text alone, on CTranslate2."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from ctranslate2 import Generator
from scipy.special import log_softmax
from tokenizers import Tokenizer

from digvideo_server.core.concurrency import CORES
from digvideo_server.models.context import check_fit
from digvideo_server.models.local.sampling import SamplingParams

_CONTEXT_TOKENS = 4096  # a longer prompt would hold the cores for minutes


class TextModel:
    def __init__(self, folder: Path) -> None:
        self._model = Generator(str(folder), compute_type="int8", intra_threads=CORES)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))

    def tokens_of(self, prompt: str, reply_tokens: int) -> list[str]:
        tokens: list[str] = self._tokenizer.encode(prompt, add_special_tokens=False).tokens
        check_fit(len(tokens), 0, reply_tokens, _CONTEXT_TOKENS)
        return tokens

    def write(self, prompt: list[str], params: SamplingParams) -> Iterator[str]:
        """What each token adds to the text, which is nothing for half a character."""
        token_ids, sent = [], 0
        drawn = {
            "sampling_topk": 0,
            "sampling_temperature": params.temperature,
            "sampling_topp": params.top_p,
        }
        how = drawn if params.temperature else {}
        for step in self._model.generate_tokens(prompt, max_length=params.max_tokens, **how):
            token_ids.append(step.token_id)
            text = self._tokenizer.decode(token_ids).rstrip("\N{REPLACEMENT CHARACTER}")
            yield text[sent:]
            sent = len(text)

    def logprobs(self, prompt: list[str], token_ids: list[int]) -> dict[int, float]:
        """Of the next token, among these alone."""
        (result,) = self._model.generate_batch(
            [prompt], max_length=1, min_length=1, include_prompt_in_result=False, return_logits_vocab=True
        )
        logits = np.array(result.logits[0][0])
        return dict(zip(token_ids, log_softmax(logits[token_ids]).tolist(), strict=True))
