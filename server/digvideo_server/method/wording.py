"""The words of an answer: whether it loops, and whether its names and numbers come from its evidence."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

_WORD = re.compile(
    r"[\u0e00-\u0e7f\u3040-\u9fff]|(?:[^\W\u0e00-\u0e7f\u3040-\u9fff]|[\u0900-\u0963\u0966-\u0dff])+"
)
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z])(?<!\b[MD]r)(?<!\bMrs)(?<!^\d)[.?!\u0964][\"'\u201d)]*(?=\s)|[\u3002\uff01\uff1f]|\S(?=\n)",
    re.MULTILINE,
)
_QUOTED = re.compile(r"[\"\u201c]([^\"\u201d]+)[\"\u201d]")
_NAME_OR_NUMBER = re.compile(r"(?<=[\w,] )[A-Z]\w+|\b\w*(?:\d\d|\d[^\W\d]|[^\W\d]\d|\d[.:,/]\d)\w*")
_ABOUT_NOTHING = _WORD.findall(
    """a about according after all also am among an and any appear appears are around as at be because been
    before being but by called can could credits demonstrate demonstrated demonstrates did discuss
    discussed do does during each explain explained explains film find for from get give given gives go
    had has have he her here him his how i if in into is it its just lecture lecturer let like many me
    mention mentioned mentions might moment more most much my narrator no not now of off on one or our
    out over point presenter s said say says screen see she should show shown shows slide slides so some
    speaker t talk talks tell than that the their them then there these they this those to until up us
    use used uses using very video was we were what when where which while who whom whose why will with
    would you your"""
)
_DECLINES = re.compile(
    r"\b(?:video|text|narrator|speaker) (?:\w+ )?(?:does not|doesn't|never) (?:\w+ly )?"
    r"(?:say|show|tell|mention|state|specify|provide|give)"
    r"|\bnot (?:\w+ly )?(?:mentioned|stated|specified|provided|given) in the (?:\w+ )?(?:video|text)"
    r"|\b(?:ne |n'est |ne sont )(?:pas (?:\w+ment )?)?(?:mentionn|précis|indiqu)(?:e pas|ent pas|ée?s?)\b"
    r"|^\W*(?:it is |it's )?(?:"
    r"not (?:said|stated|shown|mentioned|specified|in the video|enough information)"
    r"|(?:cannot|can't) (?:be determined|tell))\b",
    re.IGNORECASE,
)
_OF_THE_FULLEST = 2 / 3
_TITLE_WORDS, _PREPOSITIONS = 8, {"at", "by", "in", "near", "of", "on", "under"}
_REPEATED = 0.9
_LOOP = re.compile(r"(\b\w.{2,80}?)\1{2}", re.S)


def words_of(text: str) -> list[str]:
    """Scripts without spaces go by character."""
    return _WORD.findall(text.casefold())


def topic_words(text: str) -> list[str]:
    """Without the English words that any question about a video may have."""
    return [word for word in dict.fromkeys(words_of(text)) if word not in _ABOUT_NOTHING]


def phrases_of(text: str) -> list[str]:
    """All of it, and the stretch from each topic word to the next."""
    words = words_of(text)
    places = [place for place, word in enumerate(words) if word not in _ABOUT_NOTHING]
    runs = [words, *(words[first : last + 1] for first, last in pairwise(places))]
    return list(dict.fromkeys(" ".join(run) for run in runs if run))


def whole_sentences(text: str) -> list[str]:
    """With the space before each, so that they add up to the start of the text."""
    return [text[a:b] for a, b in pairwise([0, *(end.end() for end in _SENTENCE_END.finditer(text))])]


def loops(sentence: str, earlier: Iterable[str]) -> bool:
    return bool(_LOOP.search(sentence)) or words_of(sentence) in map(words_of, earlier)


def is_backed(sentence: str, evidence: str, wholly: bool) -> bool:
    """Whether its names, quotations and numbers are in the evidence or, `wholly`, all that it says.

    One digit may be a count of things seen.
    """
    letters = "".join(words_of(evidence))  # a screen is sometimes read without its spaces
    exact = topic_words(sentence) if wholly else words_of(" ".join(_NAME_OR_NUMBER.findall(sentence)))
    quoted = map(_stem, words_of(" ".join(_QUOTED.findall(sentence))))
    return all(word in letters for word in (*exact, *quoted))


def share_backed(text: str, evidence: str) -> float:
    """Of the text's topic words, by their letters, whatever their endings and the evidence's spaces."""
    words, letters = topic_words(text), "".join(words_of(evidence))
    return sum(len(word) for word in words if _stem(word) in letters) / max(sum(map(len, words)), 1)


def news_in(answer: str, question: str) -> str:
    return " ".join(set(words_of(answer)) - set(words_of(question)))


def sources_of(answer: str, question: str, passages: Sequence[str]) -> list[int]:
    """Those with most of its news and, if some of these have all its names and numbers, only those."""
    news = news_in(answer, question)
    shares = [share_backed(news, passage) for passage in passages]
    fullest = [n for n, share in enumerate(shares) if share >= _OF_THE_FULLEST * max(shares)]
    return [n for n in fullest if is_backed(answer, f"{question} {passages[n]}", wholly=False)] or fullest


def _stem(word: str) -> str:
    """Without its ending, which may be changed to fit a sentence."""
    return word[: max(len(word) - 3, 5)] if word.isalpha() else word


def first_clause(caption: str) -> str:
    subject = re.sub(
        r"^(?:In )?(?:the|this) (?:image|picture|photo)(?:,| shows| is| depicts)? ", "", caption, flags=re.I
    )
    words = re.split(r"[,.;:]| (?:with|while|and|that|which) ", subject)[0].split()
    if len(words) > _TITLE_WORDS:  # it ends where a phrase does
        breaks = [place for place, word in enumerate(words[: _TITLE_WORDS + 1]) if word in _PREPOSITIONS]
        words = words[: max(breaks, default=0) or _TITLE_WORDS]
    return (title := " ".join(words))[:1].upper() + title[1:]


def repeats(text: str, other: str) -> bool:
    """Whether the other has nearly all of its words."""
    ours, theirs = set(words_of(text)), set(words_of(other))
    return len(ours & theirs) >= _REPEATED * len(ours)


def spells(text: str, phrase: str) -> bool:
    return f" {' '.join(words_of(phrase))} " in f" {' '.join(words_of(text))} "


def declines(text: str) -> bool:
    """Whether an option or an answer says that the video does not hold the answer."""
    return bool(_DECLINES.search(text))


def share_in(text: str, other: str) -> float:
    """Of the text's topic words, by their letters."""
    words, others = topic_words(text), set(words_of(other))
    return sum(len(word) for word in words if word in others) / max(sum(map(len, words)), 1)
