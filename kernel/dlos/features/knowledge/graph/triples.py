"""Turns Turtle, and rows of three cells, into N-Triples."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from pyoxigraph import Literal, NamedNode, RdfFormat, Triple, parse, serialize

from dlos.features.knowledge.graph import vocabulary as v
from dlos.features.knowledge.reading.errors import UnreadableError

_BASE = "urn:dlos:"
_IRI = re.compile(r"<?((?:https?://|urn:)[^\s<>]+)>?")
_PREFIX = re.compile("^(?:rdfs?|owl|skos):")
# What a sheet may write for the terms of RDF and OWL, without spaces and in lower case.
_RELATIONS = {
    **dict.fromkeys(("a", "isa", "type", "instanceof"), v.TYPE),
    **dict.fromkeys(("label", "preflabel"), v.LABEL),
    **dict.fromkeys(("alias", "altlabel"), v.ALIAS),
    "subclassof": v.SUBCLASS,
    "subpropertyof": v.SUBPROPERTY,
    "inverseof": v.INVERSE,
    "disjointwith": v.DISJOINT,
}
_KINDS = {
    **dict.fromkeys(("transitive", "transitiveproperty"), v.TRANSITIVE),
    **dict.fromkeys(("symmetric", "symmetricproperty"), v.SYMMETRIC),
    **dict.fromkeys(("singlevalued", "functional", "functionalproperty"), v.FUNCTIONAL),
    "inversefunctionalproperty": v.INVERSE_FUNCTIONAL,
}


def from_turtle(text: str) -> bytes:
    try:
        return _written(quad.triple for quad in parse(text, RdfFormat.TURTLE, base_iri=_BASE, rename_blank_nodes=True))
    except SyntaxError as error:
        raise UnreadableError(f"it is not Turtle: {error.msg}") from None


def from_rows(rows: Iterable[tuple[int, Sequence[str]]]) -> bytes:
    """Each row with its line. Cells that differ only in letter case, spacing or Unicode form are the same thing."""
    spellings: dict[NamedNode, str] = {}

    def node(cell: str) -> NamedNode:
        if iri := _IRI.fullmatch(cell):
            return NamedNode(iri[1])
        named = NamedNode(_BASE + quote(unicodedata.normalize("NFKC", cell).replace("_", " ").casefold(), safe=""))
        spellings.setdefault(named, cell)
        return named

    def triples() -> Iterator[Triple]:
        for line, (subject, predicate, thing) in rows:
            if not (subject and predicate and thing):
                raise UnreadableError(f"line {line} needs a subject, a predicate and an object")
            try:
                relation = _RELATIONS.get(_squeezed(predicate)) or node(predicate)
                kind = _KINDS.get(_squeezed(thing)) if relation == v.TYPE else None
                yield Triple(node(subject), relation, Literal(thing) if relation in v.NAMING else kind or node(thing))
            except ValueError as error:
                raise UnreadableError(f"line {line} has a faulty IRI: {error}") from None
        yield from (Triple(named, v.SPELLING, Literal(cell)) for named, cell in spellings.items())

    return _written(triples())


def count(triples: bytes) -> int:
    return triples.count(b"\n") - triples.count(f"> {v.SPELLING} ".encode())


def _squeezed(cell: str) -> str:
    return re.sub(r"[\W_]", "", _PREFIX.sub("", cell.lower()))


def _written(triples: Iterable[Triple]) -> bytes:
    return serialize(triples, format=RdfFormat.N_TRIPLES) or b""
