"""What a question says of where to look: times, several things, or what lies beside a thing.

All but times only add frames to those that the rewards choose, so a misread one costs a part of the budget.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from digvideo_server.method.times import Span, read_times
from digvideo_server.method.wording import topic_words

_AFTER = re.compile(r"\b(?:after(?:wards?)?|follow(?:s|ed)?|following (?:the|a|an)|next(?! to))\b")
_BEFORE = re.compile(r"\b(?:before(?:hand)?|preced\w+|prior|previous(?:ly)?)\b")
_ORDER = re.compile(r"\b(?:first|last|earlier|later|earliest|latest|order|sequences?|before|after)\b")
_LIST = re.compile(r"\(\d\)|\b(?:order|sequences?)\b")
_RECURS = re.compile(
    r"\b(?:how (?:many times|often)|number of times|occurrences?|instances|(?:each|every) time)\b"
)
_BETWEEN_THINGS = re.compile(r"[,;:?]|\(\d\)|-+>|\b(?:or|before|after|then|follow(?:s|ed by)?|precedes)\b")
_NAMES_NOTHING = re.findall(
    r"\w+",
    """a about action actually an and appear appeared appears are around arrange as at back be between by
    came can choose chronological clip come comes correct correctly count describe did directly do does
    each earlier events every featuring film first following from going happen happened happens here how
    immediately in instances is it just last later many matches movie next number occur occurrences
    occurs of often on one ones options order pick repeat repeats right s scene scenes screen see seen
    sequence shot show shown shows that the there these they this throughout time times to total video
    visible was we were what when which who with you""",
)
_WHEN = re.compile(
    r"(?:^|, )when(?:'s| (?:exactly |in the \w+ )?(?:do|does|did|is|are|was|were|can|will)\b)|\btimestamp\b"
    r"|\b(?:what|which) (?:point|moment|minute)\b|\bwhat time (?:do|does|is|are|in)\b"
    r"|^where in the \w+ (?:is|are|do)"
    r"|^where (?:do|does|did) (?:the )?\w+ (?:talk|mention|explain|discuss|cover|demonstrate)\b"
    r"|^(?:find|show me|locate|take me to) (?:the (?:moment|part|point|scene|bit)|where|when)\b"
    r"|^(?:quand|wann|cuándo|quando)\b|\bquel moment\b|(?<!\S)कब(?!\w)"
)
_STARTS = re.compile(r"\b(?:starts?|begins?)\W*$")
_ENGLISH = re.compile(
    r"\b(?:wh(?:at|ich|o|om|ose|en|ere|y)|how|the|does|did|is|are|and|of|for|this|she|they|summari[sz]e)\b"
)
_FOREIGN = re.compile(
    r"[^\W\x00-\x7f]|\b(?:qu[ei]|quel(?:le)?s?|quoi|quand|combien|comment|pourquoi|est|les?|des"
    r"|cual|como|el|che|cosa|quale|welche[mnrs]?|wie|wer|ist|der|das|wat|het)\b"
)
_SAID = re.compile(
    r"\b(?:says?|said|(?:mention|explain|discuss|ask|shout|recommend)(?:s|ed)?|tells?|told|dit)\b"
    r"|\btalk\w* about\b|^what (?:is|are) (?:\w+ ){1,4}(?:saying|explaining|discussing)\b"
)
_HOW_TO = re.compile(r"\b(?:do|should|can|am|would|must) i\b(?! (?:see|talk))")
_WRITTEN = re.compile(r"\b(?:written|printed|credited|(?<!after the )(?<!before the )credits|spel[lt]\w*)\b")
_LOOKS = re.compile(r"\b(?:colou?rs?|couleur|shape|wear\w*|holding|doing|looks? like|visible|objects?)\b")
_MORE = re.compile(r"\b(?:describe|explain|list|summari[sz]e|write|detail(?:s|ed)?|steps)\b")
_SUMMARY = re.compile(
    r"\b(?:summar|sum\b|gist|recap|overview|outline|tl;?dr|about\b"
    r"|(?:topic|subject)s?(?: of| matter|\W*$)|main (?:topic|subject)|points?\b|takeaway|message|purpose"
    r"|teach|learn|cover|discuss|chapter|highlight"
    r"|overall|argument|taught|story|plot|going on|describe)"
)
_PLOT = re.compile(r"\bthe (?:story(?:line)?|plot)(?:\W*$|,| of th(?:e|is) (?:film|movie|video)\W*$)")
_BRIEF_S = 20
_EDGE_S = 1  # videos often open and close on black
_MOST_THINGS = 8
_FEW_WORDS, _WORDY = 3, 35


class Clues(NamedTuple):
    spans_s: Sequence[Span] = ()  # the times that it names, to which the evidence then keeps
    times_s: Sequence[float] = ()  # of vague places, such as "the end"
    only_times: bool = False  # whether no scene need be scored, as for "What is shown at 12:30?"
    things: Sequence[str] = ()  # what it names, if it is about their order, their neighbours or their number
    recurs: bool = False  # whether it is about every time that they are shown
    sides: Sequence[int] = ()  # 1 if it is about what follows them, -1 what comes before
    outside: bool = False  # whether it names only times that the video does not have
    onset: bool = False  # whether it asks when something starts

    @property
    def is_brief(self) -> bool:
        """Whether it names its moments so exactly that the rest of the video does not matter."""
        return self.outside or (self.only_times and bool(self.spans_s))

    @property
    def places_s(self) -> list[Span]:
        return [*self.spans_s, *((time_s, time_s) for time_s in self.times_s)]


def read_clues(question: str, options: Sequence[str], duration_s: float) -> Clues:
    named_s, shares, text = read_times(question, duration_s)
    inside_s = [span_s for span_s in named_s if 0 <= span_s[0] < duration_s + _EDGE_S]
    if spans_s := [(min(start_s, duration_s), min(end_s, duration_s)) for start_s, end_s in inside_s]:
        return Clues(spans_s, only_times=sum(end_s - start_s for start_s, end_s in spans_s) <= _BRIEF_S)
    edge_s = min(_EDGE_S, duration_s / 4)
    times_s = [min(max(share * duration_s, edge_s), duration_s - edge_s) for share in shares]
    if named_s:
        return Clues(times_s=[duration_s - edge_s], only_times=True, outside=True)
    sides = [side for side, words in ((1, _AFTER), (-1, _BEFORE)) if words.search(text)]
    things, recurs, orders = _things(text), bool(_RECURS.search(text)), bool(_ORDER.search(text))
    if times_s and not (sides or orders or any(map(topic_words, things))):
        return Clues(times_s=times_s, only_times=True)
    if asks_when(question) and _STARTS.search(text):
        return Clues(times_s=times_s, onset=True)
    if orders and not things:  # as in "Which came first?"
        things = [thing for option in options for thing in _things(option.lower())]
    is_wordy = len(text.split()) > _WORDY and not _LIST.search(text)  # then its pieces describe one scene
    if is_wordy or not (recurs or sides or (orders and len(things) > 1)):
        return Clues(times_s=times_s)
    things = list(dict.fromkeys(things))[:_MOST_THINGS]
    sides = [] if len(sides) == 2 and len(things) > 1 else sides
    return Clues(times_s=times_s, things=things, recurs=recurs, sides=sides)


def names_a_time(question: str) -> bool:
    """Such a question is localized, unless it spans the video, as "from the start to the end" does."""
    spans_s, shares, _ = read_times(question, 1)
    return bool(spans_s or (shares and not {0, 1} <= set(shares)))


def asks_when(question: str) -> bool:
    """Whether a place in the video is the answer. "When was it founded?" may be too, but has a better one."""
    return bool(_WHEN.search(question.lower()))


def asks_what_is_said(question: str) -> bool:
    return bool(_SAID.search(question.lower()))


def is_worded(question: str) -> bool | None:
    """Whether the answer would be said or written, and not seen; None if its wording does not tell."""
    if _LOOKS.search(text := question.lower()) or len(text.split()) > _WORDY:
        return False
    return True if any(cue.search(text) for cue in (_SAID, _WRITTEN, _HOW_TO)) else None


def asks_for_a_summary(question: str) -> bool:
    return bool(_SUMMARY.search(question.lower()))


def asks_for_the_plot(question: str) -> bool:
    return bool(_PLOT.search(question.lower())) and len(topic_words(question)) <= _FEW_WORDS


def asks_for_more(question: str) -> bool:
    """Than a sentence or two."""
    return bool(_MORE.search(question.lower()))


def is_english(question: str) -> bool:
    return bool(_ENGLISH.search(question.lower()))


def is_foreign(question: str) -> bool:
    """A few keywords are neither this nor English."""
    return bool(_FOREIGN.search(question.lower())) and not is_english(question)


def _things(text: str) -> list[str]:
    """The pieces of a question, each without the words before and after it that name nothing."""
    things = []
    for piece in _BETWEEN_THINGS.split(text):
        words = piece.replace("'", " ").replace('"', " ").strip(" .").split()
        if named := [
            place for place, word in enumerate(words) if word not in _NAMES_NOTHING and not word.isdigit()
        ]:
            first = named[0] - (words[named[0] - 1] in ("a", "an") if named[0] else 0)
            things.append(" ".join(words[first : named[-1] + 1]))
    return things
