"""Whether the thing that a question takes for granted is there to be seen.

Asked what colour the fish is, a small LMM names one, fish or no fish.
"""

import re

from scipy.special import logit

_PHRASE = re.compile(r"\b(do |does |did )?(?:the|an?|his|her|their) (?:[\w-]+['\u2019]s )*(?=([\w -]+))")
_PHRASE_END = re.compile(
    r" (?:a|about|above|across|after|an|and|appears?|are|around|as|at|be|before|behind|below|beside|between"
    r"|by|down|for|from|has|have|he|in|inside|into|is|it|made|near|next|of|off|on|or|out|over|seen|she"
    r"|shows?|that|the|they|through|to|under|up|was|we|were|when|where|which|while|who|with|you"
    r"|\w{3,}ing|\w{2,}ly|\w{3,}ed)\b.*"
)
_NO_THING = re.compile(
    r"\b(?:back|background|beginning|bottom|camera|cent(?:re|er)|clip|colou?r|end|film|first|footage"
    r"|foreground|frame|front|image|kind|last|left|middle|moment|movie|name|number|one|order|part|picture"
    r"|point|right|same|scene|screen|second|shape|shot|side|start|time|top|type|video|view|way|weather)s?$"
)
_SIMILARITY_PER_LOGIT, _EVEN_SIMILARITY = 0.025, 0.0875


def subject_of(question: str) -> str | None:
    """The first thing that an English question names, as in "a fish"."""
    for asks_with_do, rest in _PHRASE.findall(question.lower()):
        words = _PHRASE_END.sub("", rest).split()
        phrase = " ".join(words[:-1] if asks_with_do and len(words) > 1 else words)  # without its verb
        if phrase and not _NO_THING.search(phrase):
            return (
                phrase
                if re.search(r"[^su]s$|people$", phrase)
                else f"a{'n' * (phrase[0] in 'aeio')} {phrase}"
            )
    return None


def is_there(p_yes: float, similarity: float) -> bool:
    """By the LMM's chance of saying so, and the frame's cosine to the question."""
    return bool(logit(p_yes) + (similarity - _EVEN_SIMILARITY) / _SIMILARITY_PER_LOGIT > 0)
