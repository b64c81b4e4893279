"""Prompts: our text files inside a model's own chat template. The vLLM backend applies none itself."""

import json
import re
from pathlib import Path
from string import ascii_uppercase

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

_IMAGE = "\N{OBJECT REPLACEMENT CHARACTER}"
_BREAK = "\N{ZERO WIDTH SPACE}"


class Chat:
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
        self._prompts = Environment(
            loader=PackageLoader(__package__, "prompts"),
            undefined=StrictUndefined,
            trim_blocks=True,
            finalize=self._as_text,
        )
        self._prompts.globals |= {"image": _Image(), "letters": ascii_uppercase}

    def prompt(self, name: str, **values: object) -> str:
        """The prompt file `name` as a user's turn, followed by the opening of the assistant's."""
        content: list[dict[str, str]] = []
        for piece in re.split(f"({_IMAGE})", self._prompts.get_template(f"{name}.txt").render(values)):
            if piece:
                content.append({"type": "image"} if piece == _IMAGE else {"type": "text", "text": piece})
        # A text-only model's template takes a string; a multimodal one takes either.
        message = {"role": "user", "content": content if len(content) > 1 else content[0]["text"]}
        return self._template.render(messages=[message], add_generation_prompt=True, **self._named_tokens)

    def token_ids(self, word: str) -> list[int]:
        """The single tokens that spell a word. Whether a space comes first depends on the template."""
        spellings = (
            self._tokenizer.encode(text, add_special_tokens=False).ids for text in (word, f" {word}")
        )
        return [ids[0] for ids in spellings if len(ids) == 1]

    def reply_ids(self, text: str) -> list[int]:
        """The tokens of a reply that ends after this text."""
        return list(
            self._tokenizer.encode(text + self._named_tokens["eos_token"], add_special_tokens=False).ids
        )

    def text_of(self, token_ids: list[int]) -> str:
        return str(self._tokenizer.decode(token_ids))

    def plain(self, text: str) -> str:
        """Text that cannot become an image or a chat-template token."""
        return self._added_token.sub(lambda token: _BREAK.join(token[0]), text.replace(_IMAGE, _BREAK))

    def _as_text(self, value: object) -> str:
        return _IMAGE if isinstance(value, _Image) else self.plain(str(value))


class _Image:
    """Where a prompt file puts a picture."""
