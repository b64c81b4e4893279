"""XLM-R token ids from SentencePiece itself: `tokenizers` takes 300 MB and a second for that vocabulary."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sentencepiece import SentencePieceProcessor

from digvideo_server.core.arrays import Indices

type Text = str | tuple[str, str]  # or a question and a passage
PIECES_FILE = "sentencepiece.bpe.model"
_START, _PAD, _END, _UNKNOWN = range(4)
_MOST_TOKENS = 250  # of each text
LONGEST_ROW = 2 * _MOST_TOKENS + 4


class Pieces:
    def __init__(self, folder: Path) -> None:
        self._pieces = SentencePieceProcessor(model_proto=(folder / PIECES_FILE).read_bytes())

    def token_ids(self, texts: Sequence[Text]) -> Indices:
        rows = [self._row([text] if isinstance(text, str) else text) for text in texts]
        width = max(map(len, rows))
        return np.array([row + [_PAD] * (width - len(row)) for row in rows])

    def _row(self, texts: Sequence[str]) -> list[int]:
        row = [_START]
        for text in texts:
            ids = [piece + 1 if piece else _UNKNOWN for piece in self._pieces.encode(text)[:_MOST_TOKENS]]
            row += [_END] * (len(row) > 1) + ids + [_END]
        return row
