"""What a question takes from the turns before it: a moment, as in "after that", or a thing, as in "it"."""

import re
from typing import NamedTuple

import numpy as np

from digvideo.wire.clock import clock
from digvideo_server.core.arrays import Floats
from digvideo_server.method.clues import asks_what_is_said, is_english
from digvideo_server.method.times import Span, read_times
from digvideo_server.method.wording import topic_words, words_of

# Not "after that man leaves", nor "next to".
_ENDS = r"(?=\W*$|,| (?:wh\w+|how|do(?:es)?|did|is|are|was|were)\b)"
_THAT = rf"(?:that|this|it)(?: (?:point|moment|scene|shot|part|slide))?{_ENDS}"
_SIDES = {
    1: rf"\b(?:after {_THAT}|(?:after(?:wards?)?|next|later)(?=\W*$)|then{_ENDS}|^(?:and )?then\b)",
    -1: rf"\b(?:(?:before|prior to) {_THAT}|(?:before(?:hand)?|earlier)(?=\W*$))",
    0: rf"\b(?:at (?:that|this|the same) (?:point|moment|time){_ENDS}|meanwhile\b)",
}
_JUST = re.compile(r"\b(?:right|just|immediately|directly) (?=after|before)|\b(?=next\W*$)", re.IGNORECASE)
_POINTS_BACK = re.compile(
    r"^(?:and|but|so|also|what about|how about)\b|(?<!\bis )(?<!\bare )\bthere\b(?! (?:is|are|was|were)\b)"
    r"|\b(?:s?he|its?|they|him|her|them|his|their|ones?|else|other)\b"
    r"|\bth(?:at|is|ese|ose)\b(?! (?:video|film|clip))"
)
_GOES_ON = {"happen", "happens", "happened", "come", "comes", "came", "going", "doing", "seen", "else"}
_FEW_WORDS = 3
_BESIDE_S, _LONGEST_WAIT_S, _BRIEFEST_S, _MARGIN_S = 12, 15, 2, 0.1


class Relative(NamedTuple):
    """A question about what lies beside an earlier answer."""

    side: int  # 1 after it, -1 before it, 0 at it
    rest: str  # the question without those words
    adjacent: bool  # or else anywhere on that side, as in "Does the cat come back after that?"

    def span_s(self, at_s: float, edges_s: Floats) -> Span:
        """The next scene, unless the question is about speech or this scene goes on for long."""
        gaps_s = np.sort(self.side * (edges_s - at_s))
        gaps_s = gaps_s[gaps_s >= 0][: 0 if asks_what_is_said(self.rest) else None]
        near_s = gaps_s[0] + _MARGIN_S if len(gaps_s) and gaps_s[0] <= _LONGEST_WAIT_S else _BRIEFEST_S
        far_s = min([near_s + _BESIDE_S, *(gaps_s[gaps_s >= near_s + _BRIEFEST_S] - _MARGIN_S)])
        first_s, last_s = sorted(max(float(at_s + self.side * gap_s), 0) for gap_s in (near_s, far_s))
        return first_s, last_s

    def at(self, at_s: float, edges_s: Floats) -> str:
        """The question, with times that any other stage can read."""
        first, last = map(clock, self.span_s(at_s, edges_s))
        if self.side and self.adjacent:
            return f"{self.rest} between {first} and {last}?"
        return f"{self.rest} {[f'at {first}', f'after {first}', f'before {last}'][self.side]}?"


def read_relative(question: str) -> Relative | None:
    if read_times(question, 1)[0]:
        return None
    for side, words in _SIDES.items():
        rest, found = re.subn(words, "", _JUST.sub("", question), flags=re.IGNORECASE)
        if found:
            rest = re.sub(
                r"^(?:\W|(?:and|so|ok(?:ay)?)\b)+|[\s,.?!]+$", "", " ".join(rest.split()), flags=re.I
            )
            is_bare = set(topic_words(rest)) <= _GOES_ON
            rest = "What happens" if is_bare and len(words_of(rest)) < _FEW_WORDS else rest
            return Relative(side, rest[0].upper() + rest[1:], is_bare or bool(_JUST.search(question)))
    return None


def points_back(question: str) -> bool:
    """Whether it may need the earlier turns. In another language than English there is no telling."""
    is_short = len(words_of(question)) <= _FEW_WORDS
    return is_short or not is_english(question) or bool(_POINTS_BACK.search(question.lower()))
