"""The times that a question names, however they are spelt."""

import re
from collections.abc import Callable, Iterable

type Span = tuple[float, float]  # an instant has equal ends

_ONES = [
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
]
_ONES += ["sixteen", "seventeen", "eighteen", "nineteen"]
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_WORDS = {word: n for n, word in enumerate(_ONES, 1)} | {word: 10 * n for n, word in enumerate(_TENS, 2)}
_SPELT = re.compile(rf"\b({'|'.join(_WORDS)})(?:[ -]({'|'.join(_ONES[:9])}))?\b")
_VIDEO = r"(?:the|this) (?:video|clip|film|movie|footage|recording|episode|stream|show|talk|lecture|tutorial)"
_OF_THE_VIDEO = rf"(?! of (?!{_VIDEO})| credits)"  # not "the end of the table"
_N = r"\d{1,6}(?:[.,]\d+)?"
_UNITS = {3600: "hours?|heures?|hrs?|h", 60: "minutes?|mins?|mn|m", 1: "seconde?s?|secs?|s"}
_H, _M, _S = (rf"{_N}[ -]?(?:{unit})(?![a-z'])" for unit in _UNITS.values())
_AND = r",? ?(?:and |et )?"
_BARE = r"(?: ?[0-5]\d\b(?! ?(?:[.,]\d|min|m\b|sec|s\b)))"  # as in 1h20 and 4m25
_AMOUNT = (
    rf"(?<![\w.:])(?!{_N} ?m\b(?! ?\d))"  # alone, that is metres
    rf"(?:{_H}(?:{_AND}{_M})?(?:{_AND}{_S}|{_BARE})?|{_M}(?:{_AND}{_S}|{_BARE})?|{_S})"
)
_CLOCK = r"(?<![\w:\"])(?:\d{1,2}:)?\d{1,4}:[0-5]\d(?:\.\d+)?(?![\d:\"])(?! ?(?:[ap]\.?m\b|o'clock))"
_NUMBERED = rf"\b(?:minute|second) {_N}\b(?! ?[a-z]+s\b(?<!does))|\b\d+(?:st|nd|rd|th) minute\b"
_TIME = rf"(?:{_CLOCK}|{_AMOUNT}|{_NUMBERED})"
_IN = rf" (?:mark\b|point\b|(?:in|into) {_VIDEO}|into it\b|in(?=\W*$|,| (?:wh|how|is\b|are\b|does\b|do\b)))"
_TO = r"(?: and | to | until | till | through | et | à | ?[-\u2013] ?)"
_SHOT = r"(?:scene|shot|frame|slide)\b"
_JUST_S, _FEW_S = 8, 5


def meets(start_s: float, end_s: float, spans_s: Iterable[Span], within_s: float) -> bool:
    return any(start_s - within_s <= to_s and from_s <= end_s + within_s for from_s, to_s in spans_s)


def _seconds(time: str) -> float:
    if ":" in time:
        return sum(float(part) * 60**n for n, part in enumerate(reversed(time.split(":"))))
    time = re.sub(r"^(minute|second) (.*)", r"\2 \1", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", time))
    total_s, unit_s = 0.0, 60.0
    for number, unit in re.findall(rf"({_N})[ -]?([hms]?)", time):
        unit_s = {"h": 3600, "m": 60, "s": 1}.get(unit, unit_s / 60)
        total_s += float(number.replace(",", ".")) * unit_s
    return total_s


def _instant(time_s: float) -> Span:
    return time_s, time_s


def _between(*times: str) -> Span:
    first_s, last_s = sorted(map(_seconds, times))
    return first_s, last_s


# The first that fits takes the words. Each gets the video's length, and then its groups.
_RULES: dict[str, Callable[..., Span]] = {
    rf"({_TIME}) (?:before|from) (?:the end(?:ing)?\b{_OF_THE_VIDEO}|{_VIDEO} ends|it ends)": (
        lambda end_s, time: _instant(end_s - _seconds(time))
    ),
    rf"({_TIME}) (?:after|from) the (?:start|beginning)\b{_OF_THE_VIDEO}": lambda _, t: _instant(_seconds(t)),
    rf"\b(?:between|from|entre|de) (?:the )?({_TIME})(?: marks?)?{_TO}(?:the )?({_TIME})": lambda _, *t: (
        _between(*t)
    ),
    rf"({_CLOCK})(?: to | ?[-\u2013] ?)({_CLOCK})": lambda _, *times: _between(*times),
    rf"\b(?:between|from) minutes? ({_N}){_TO}({_N})": lambda _, a, b: _between(f"{a} min", f"{b} min"),
    rf"\b(?:between|from) ({_N}){_TO}({_N}) ?(min|sec|h)[a-z]*(?:{_IN}|(?=\W*$))": (
        lambda _, first, last, unit: _between(first + unit, last + unit)
    ),
    rf"\b(?:first|opening) ({_AMOUNT}){_OF_THE_VIDEO}": lambda _, time: (0, _seconds(time)),
    rf"\b(?:last|final|closing) ({_AMOUNT}){_OF_THE_VIDEO}": lambda end_s, t: (
        max(end_s - _seconds(t), 0),
        end_s,
    ),
    rf"\b(?:just|right|immediately) after ({_CLOCK})": lambda _, t: (_seconds(t), _seconds(t) + _JUST_S),
    rf"\b(?:just|right|immediately) before ({_CLOCK})": lambda _, t: (
        max(_seconds(t) - _JUST_S, 0),
        _seconds(t),
    ),
    rf"\b(?:after|since) ({_CLOCK}|{_NUMBERED})": lambda end_s, t: (_seconds(t), max(_seconds(t), end_s)),
    rf"\b(?:before|until) ({_CLOCK}|{_NUMBERED})": lambda _, time: (0, _seconds(time)),
    rf"({_TIME}){_IN}": lambda _, time: _instant(_seconds(time)),
    rf"(?<!\w)(?:at|around|near|à|vers) (?:about |roughly |exactly )?((?>{_AMOUNT}))"
    r"(?! (?:of|per|a|each|long)\b)": (lambda _, time: _instant(_seconds(time))),
    rf"(?:^|happens |shown |screen )after ((?>{_AMOUNT}))(?! of\b)": lambda _, time: _instant(_seconds(time)),
    rf"(?<!\bthe )({_CLOCK})": lambda _, time: _instant(_seconds(time)),  # not "the 9:15 train"
    rf"({_NUMBERED})": lambda _, time: _instant(_seconds(time)),
}
# These are vague, so they only add a frame. Each is at this share of the video's length.
_PLACES = {
    rf"\bthe (?:very )?(?:start|beginning|outset)\b{_OF_THE_VIDEO}|\b(?:opening|first) {_SHOT}|\btitle slide"
    rf"|\b{_VIDEO} (?:starts?|begins?|opens?)\b": 0.0,
    rf"\bhalfway\b|\bthe middle of {_VIDEO}": 0.5,
    rf"\bthe (?:very )?(?:end|ending)\b{_OF_THE_VIDEO}|\b(?:last|final|closing) {_SHOT}"
    rf"|\b{_VIDEO} (?:ends?|finish(?:es)?|closes?)\b|\b(?:sign(?:s|ing)?[ -]off|outro)\b": 1.0,
}


def read_times(question: str, duration_s: float) -> tuple[list[Span], list[float], str]:
    """The spans, which may lie outside the video; the vague places; and the words that are left."""
    spans_s, text = list[Span](), _in_digits(plain := " ".join(question.lower().split()))
    for pattern, span_of in _RULES.items():
        spans_s += [span_of(duration_s, *match.groups()) for match in re.finditer(pattern, text)]
        text = re.sub(pattern, ",", text)
    text = text if spans_s else plain
    shares = [share for pattern, share in _PLACES.items() if re.search(pattern, text)]
    return sorted(set(spans_s)), shares, re.sub("|".join(_PLACES), ",", text)


def without_times(question: str) -> str:
    """Nor the words that led up to them."""
    rest = re.sub(r"(?:\b(?:at|around|during|in|the|right) )*(?<!\S),", "", read_times(question, 1)[2])
    return re.sub(r" +(?=[ ?])", "", rest).strip(", ")


def _in_digits(text: str) -> str:
    text = _SPELT.sub(lambda words: str(_WORDS[words[1]] + _WORDS.get(words[2], 0)), text)
    text = re.sub(r"\bhalf an? (hour|minute)", r"0.5 \1", text)
    text = re.sub(r"\ban? (hour|minute)", r"1 \1", text)
    text = re.sub(r"\b(first|opening|last|final|closing) (hour|minute)\b", r"\1 1 \2", text)
    text = re.sub(
        r"\b(first|opening|last|final|closing) (?:few )?(seconds|minutes)\b", rf"\1 {_FEW_S} \2", text
    )
    return re.sub(r"(\d+)(?: and a half (\w+)| (hours?|minutes?) and a half)", r"\1.5 \2\3", text)
