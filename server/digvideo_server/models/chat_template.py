"""A prompt as one model's text and tokens. The vLLM backend applies no chat template itself."""

import json
import re
from itertools import chain, repeat
from pathlib import Path

from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

from digvideo_server.models.chat import Prompt


class ChatTemplate:
    """Works from the tokenizer's files, because importing transformers costs seconds and imports torch."""

    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._named_tokens = json.loads((folder / "named_tokens.json").read_bytes())
        added = [token.content for token in self._tokenizer.get_added_tokens_decoder().values()]
        self._added_token = re.compile("|".join(map(re.escape, added)))
        # The options with which transformers compiles chat templates.
        sandbox = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        self._template = sandbox.from_string((folder / "chat_template.jinja").read_text("utf-8"))

    def render(self, prompt: Prompt, videos: int = 0) -> str:
        """The places of the first pictures are for that many `videos`."""
        kinds = chain(repeat("video", videos), repeat("image"))
        texts = [self._plain(part) if isinstance(part, str) else None for part in prompt.parts]
        parts = [{"type": "text", "text": text} if text else {"type": next(kinds)} for text in texts]
        # A text-only model's template takes a string; a multimodal one takes either.
        message = {"role": "user", "content": parts if None in texts else "".join(filter(None, texts))}
        text = self._template.render(messages=[message], add_generation_prompt=True, **self._named_tokens)
        runs_on = prompt.opening and not (text[-1].isspace() or prompt.opening[0].isspace())
        return text + (" " if runs_on else "") + self._plain(prompt.opening)

    def token_ids(self, word: str) -> list[int]:
        """The single tokens that spell a word. Whether a space comes first depends on the template."""
        return [ids[0] for ids in map(self._encode, (word, f" {word}")) if len(ids) == 1]

    def reply_ids(self, text: str) -> list[int]:
        """The tokens of a reply that ends after this text."""
        return self._encode(text + self._named_tokens["eos_token"])

    def text_of(self, token_ids: list[int]) -> str:
        return str(self._tokenizer.decode(token_ids))

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def _plain(self, text: str) -> str:
        """Text that cannot become an image or a chat-template token."""
        return self._added_token.sub(lambda token: "\N{ZERO WIDTH SPACE}".join(token[0]), text)
