"""A prompt as OpenAI's messages, and what a reply says apart from its thoughts."""

import base64
import io
import math
import re
from collections.abc import Sequence
from itertools import batched

from PIL import Image, ImageDraw

from digvideo_server.models.chat import Picture, Prompt
from digvideo_server.models.remote.completions import Json

_BREAK = "\N{ZERO WIDTH SPACE}"
# The start of what some template takes for a token or a picture: <|im_end|>, <image>, [INST], [img-0].
_MARKUP = re.compile(r"<(?=[|\uff5c]|/?\w+>)|\[(?=/?[A-Z_]+\]|img-\d)")
_OPENS, _CLOSES = ("<think>", "<thought>", "[THINK]"), re.compile(r"</think>|</thought>|\[/THINK\]")


def messages_of(prompt: Prompt, most_pictures: int, reminder: str = "") -> list[Json]:
    """Few servers let a reply be started for the model, so it is told of its opening."""
    so_far = prompt.opening and f"Your reply so far:\n{prompt.opening}\nWrite only what comes next."
    parts = [*_within(prompt.parts, most_pictures), *(f"\n{text}" for text in (so_far, reminder) if text)]
    content = [_part(part) for part in parts]
    is_text = all(isinstance(part, str) for part in parts)  # a model of text alone may take only a string
    return [{"role": "user", "content": "".join(part["text"] for part in content) if is_text else content}]


def without_thoughts(text: str, starts_thinking: bool) -> str:
    """Of a reply so far. It `starts_thinking` if its template has written the opening tag."""
    start = text.lstrip()
    if starts_thinking or any(start.startswith(tag) or tag.startswith(start) for tag in _OPENS):
        text = "".join(_CLOSES.split(text, maxsplit=1)[1:]).lstrip()
    return text.replace(_BREAK, "")


def ends_a_thought(text: str) -> bool:
    return bool(_CLOSES.search(text))


def _part(part: str | Picture) -> Json:
    if isinstance(part, str):
        return {"type": "text", "text": _MARKUP.sub(rf"\g<0>{_BREAK}", part)}
    url = f"data:image/jpeg;base64,{base64.b64encode(part.jpeg).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


def _within(parts: Sequence[str | Picture], most: int) -> Sequence[str | Picture]:
    """Pictures share sheets, so that the model still sees all of the evidence."""
    places = [place for place, part in enumerate(parts) if isinstance(part, Picture)]
    if len(places) <= most:
        return parts
    fitted: list[list[str | Picture]] = [[part] for part in parts]
    for group in batched(places, math.ceil(len(places) / most)):
        for number, place in enumerate(group, 1):
            fitted[place] = [f" tile {number} of the picture below"]
        fitted[group[-1]] += ["\n", _sheet([p for n in group if isinstance(p := parts[n], Picture)])]
    return [part for some in fitted for part in some]


def _sheet(pictures: Sequence[Picture]) -> Picture:
    """No larger than a picture, or it would not shorten the prompt."""
    images = [Image.open(io.BytesIO(picture.jpeg)) for picture in pictures]
    across = math.ceil(math.sqrt(len(images)))
    width, height = (max(side // across, 1) for side in images[0].size)
    sheet = Image.new("RGB", (width * across, height * math.ceil(len(images) / across)))
    for n, image in enumerate(images):
        x, y = n % across * width, n // across * height
        sheet.paste(image.resize((width, height)), (x, y))
        ImageDraw.Draw(sheet).text(
            (x + 3, y), str(n + 1), "white", font_size=16, stroke_width=2, stroke_fill="black"
        )
    sheet.save(file := io.BytesIO(), "JPEG", quality=90)
    return Picture(file.getvalue())
