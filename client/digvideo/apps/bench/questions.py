"""What a load test asks. Each question comes once before any comes again, since a repeat is cached."""

import os
import random
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from digvideo.apps.batch.records import read_records
from digvideo.apps.batch.rows import Row, row_of
from digvideo.wire.errors import InvalidRequest

type Source = Path | str  # a file, or else an address or a video id

_FORMS = {
    "What colour is the {}?": ("Red", "Blue", "White", "Black"),
    "How large does the {} look?": ("Tiny", "Small", "Large", "Huge"),
    "What lies behind the {}?": ("A wall", "The sky", "Plants", "People"),
    "In what light is the {} seen?": ("Sunlight", "Lamplight", "Shade", "Darkness"),
    "From which side is the {} filmed?": ("The front", "The back", "Above", "Below"),
}
_THINGS = (
    "animal bag ball bird boat book bottle box building car chair cup door flower hat lamp shirt table tree"
)
_PLACES = "on the left", "on the right", "in the middle", "in front", "in the distance", "in the corner"


class Asked(NamedTuple):
    source: Source
    question: str
    options: tuple[str, ...]


def made_up(sources: Sequence[Source]) -> list[Asked]:
    """Others come first in each run, so that a run finds little of the last one's work in the caches."""
    parts = product(sources, _FORMS, _THINGS.split(), _PLACES)
    asked = [Asked(one, form.format(f"{thing} {place}"), _FORMS[form]) for one, form, thing, place in parts]
    return random.sample(asked, len(asked))


def from_file(path: Path, sources: Sequence[Source]) -> list[Asked]:
    """Its rows about these videos; one that names none is about each. Shuffled, so that levels are alike."""
    asked: dict[Asked, None] = {}
    for number, record in enumerate(read_records(path), 1):
        row = row_of(record, number, path.parent)
        about = [source for source in sources if not row.video or _is_about(row, source)]
        if not row.video:
            fields = [field for field in record.fields if field[0] != "video"]
            row = row_of(record._replace(fields=[*fields, ("video", "any")]), number, path.parent)
        if about and row.fault:
            raise InvalidRequest(f"{path}: {row.fault}")
        asked |= dict.fromkeys(Asked(source, row.question, row.options) for source in about)
    if not asked:
        raise InvalidRequest(f"{path}: no question in it is about these videos")
    return random.Random(0).sample(list(asked), len(asked))


def _is_about(row: Row, source: Source) -> bool:
    if isinstance(source, Path) and isinstance(row.source, Path):
        return os.path.isfile(row.source) and source.samefile(row.source)  # noqa: PTH113 - Path's may raise
    return source == row.source
