"""The piece of a document that is indexed and retrieved. Users know it as a passage."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from dlos.text.json_fields import json_passages
from dlos.text.language import HAN
from dlos.text.words import GRAMMAR, MARKS, NEGATION, terms_of
from dlos_sdk.v1.place_pb2 import Place

# Thai, Lao, Burmese, Khmer and Japanese are written without spaces too.
_UNSPACED = "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3\u3041-\u3096\u30a1-\u30fa\u30fc"
_UNSPACED_RUN = re.compile(f"([{HAN}]+|[{_UNSPACED}]+)")
_SIGN = re.compile(f".[{MARKS}]*")
_CODE = re.compile(r"(?<![A-Za-z0-9])([A-Za-z]{1,12})-?(\d[A-Za-z0-9]{0,11})")


@dataclass(frozen=True, slots=True)
class Chunk:
    text: str
    """Markdown, or one JSON object."""
    headings: tuple[str, ...] = ()
    """Those above it, the outermost first."""
    page: int = 0
    lead: str = ""
    """The name that the text before it last spoke of."""

    @property
    def wording(self) -> str:
        """What is embedded and indexed."""
        fields = json_passages(self.text)
        text = self.text if fields is None else " ".join(passage.text for passage in fields)
        return ". ".join([*(part for part in (*self.headings, self.lead) if part not in text), text])

    def place(self, source: str, document: str) -> Place:
        return Place(source=source, document=document, page=self.page, heading="".join(self.headings[-1:]))


@dataclass
class Content:
    """What one file gives a collection."""

    chunks: list[Chunk] = field(default_factory=list)
    triples: bytes = b""
    """As N-Triples."""
    omission: str = ""
    """What of it could not be read."""


def index_terms(text: str) -> Iterator[str]:
    """Stems, codes such as `x200` whole, and text without spaces as overlapping pairs of signs."""
    for position, part in enumerate(_UNSPACED_RUN.split(text)):
        if position % 2:
            signs = _SIGN.findall(part)
            yield from ("".join(signs[start : start + 2]) for start in range(max(1, len(signs) - 1)))
        else:
            yield from (term for term in terms_of(part) if term not in GRAMMAR and term != NEGATION)
            yield from ((letters + rest).lower() for letters, rest in _CODE.findall(part))


def spelled(place: Place) -> str:
    document = place.document if "://" in place.document else f"{place.source}/{place.document}"
    return ", ".join(filter(None, (document, f"page {place.page}" if place.page else "", place.heading)))
