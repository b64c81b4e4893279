"""Keys and values of prompts already seen, in blocks, as vLLM keeps them."""

import hashlib
from collections.abc import Iterator

import torch
from cachetools import LRUCache

from digvideo_server.local.lmm.sequence import Sequence, Token

BLOCK_TOKENS = 8


class PrefixCache:
    def __init__(self, max_bytes: int) -> None:
        self._blocks: LRUCache[bytes, torch.Tensor] = LRUCache(
            max_bytes, getsizeof=lambda block: block.nbytes
        )

    def restore(self, sequence: Sequence) -> None:
        # The last token always runs, because the next token's logits are not kept.
        for key, span in _blocks(sequence.tokens[:-1]):
            if key not in self._blocks:
                break
            sequence.kv[..., span, :] = self._blocks[key]
            sequence.computed = span.stop

    def store(self, sequence: Sequence) -> None:
        # Backwards, so that a block is never evicted before those that are useless without it.
        for key, span in reversed(list(_blocks(sequence.tokens[: sequence.computed]))):
            if self._blocks.get(key) is None:
                self._blocks[key] = sequence.kv[..., span, :].clone()


def _blocks(tokens: list[Token]) -> Iterator[tuple[bytes, slice]]:
    """Each full block, with a key that stands for it and everything before it."""
    digest = hashlib.sha256()
    for end in range(BLOCK_TOKENS, len(tokens) + 1, BLOCK_TOKENS):
        span = slice(end - BLOCK_TOKENS, end)
        digest.update(repr([t if isinstance(t, int) else t[0].digest for t in tokens[span]]).encode())
        yield digest.digest(), span
