"""The slides and shapes of a PowerPoint file. python-pptx gives them too, but brings 40 MB of libraries."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from defusedxml.ElementTree import fromstring

_SHAPES = ("sp", "grpSp", "graphicFrame", "cxnSp", "pic", "contentPart")
_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
# A master has a placeholder for each of these, and a body that all others follow.
_IN_MASTER = {"ctrTitle": "title", "title": "title", "dt": "dt", "ftr": "ftr", "sldNum": "sldNum"}


def kind_of(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def is_set(element: Element | None, flag: str) -> bool:
    return element is not None and element.get(flag) in ("1", "true")


class Part:
    """One XML file of the archive. The archive itself is the part with no name."""

    def __init__(self, archive: ZipFile, name: str = "", opened: "dict[str, Part] | None" = None) -> None:
        self._archive, self._name = archive, name
        self._opened = {} if opened is None else opened

    @cached_property
    def root(self) -> Element:
        root: Element = fromstring(self._archive.read(self._name))
        return root

    def named_by(self, element: Element) -> "Part":
        return self._part(next(link for link in self._links if link.get("Id") == element.get(_ID)))

    def linked(self, kind: str) -> "Part | None":
        return next((self._part(link) for link in self._links if link.get("Type", "").endswith(f"/{kind}")), None)

    @cached_property
    def shapes(self) -> "list[Shape]":
        return _shapes(self, self.root.find("{*}cSld/{*}spTree"))

    @cached_property
    def _links(self) -> list[Element]:
        folder, name = posixpath.split(self._name)
        try:
            return list(fromstring(self._archive.read(posixpath.join(folder, "_rels", f"{name}.rels"))))
        except KeyError:
            return []

    def _part(self, link: Element) -> "Part":
        name = posixpath.normpath(posixpath.join(posixpath.dirname(self._name), link.attrib["Target"])).lstrip("/")
        return self._opened.setdefault(name, Part(self._archive, name, self._opened))


@dataclass(frozen=True, eq=False)
class Shape:
    part: Part
    element: Element

    @property
    def kind(self) -> str:
        return kind_of(self.element)

    @property
    def members(self) -> "list[Shape]":
        """Of a group."""
        return _shapes(self.part, self.element)

    @property
    def text_body(self) -> Element | None:
        return self.element.find("{*}txBody")

    @property
    def role(self) -> str:
        """A placeholder's type, such as `title` or `ftr`."""
        return "" if self._placeholder is None else self._placeholder.get("type", "obj")

    @property
    def slot(self) -> str:
        """The number by which a placeholder follows its layout's. The title's is 0."""
        return "" if self._placeholder is None else self._placeholder.get("idx", "0")

    @property
    def left(self) -> int:
        return self._corner[0]

    @property
    def top(self) -> int:
        return self._corner[1]

    @cached_property
    def _placeholder(self) -> Element | None:
        return self.element.find("*/{*}nvPr/{*}ph")

    @cached_property
    def _corner(self) -> tuple[int, int]:
        for path in ("{*}spPr/{*}xfrm/{*}off", "{*}grpSpPr/{*}xfrm/{*}off", "{*}xfrm/{*}off"):
            if (offset := self.element.find(path)) is not None:
                return int(offset.get("x", 0)), int(offset.get("y", 0))
        return next((each._corner for each in self._followed()), (0, 0))

    def _followed(self) -> "Iterator[Shape]":
        """A slide's placeholder stands where its layout's does, and that one where its master's does."""
        level = kind_of(self.part.root) if self.role else ""
        if level == "sld" and (layout := self.part.linked("slideLayout")):
            yield from (each for each in layout.shapes if each.slot == self.slot)
        elif level == "sldLayout" and (master := self.part.linked("slideMaster")):
            yield from (each for each in master.shapes if each.role == _IN_MASTER.get(self.role, "body"))


def slides_in(archive: ZipFile) -> Iterator[Part]:
    deck = Part(archive).linked("officeDocument")
    if not deck or kind_of(deck.root) != "presentation":
        raise ValueError("it holds no presentation")
    return map(deck.named_by, deck.root.iterfind("{*}sldIdLst/{*}sldId"))


def _shapes(part: Part, tree: Element | None) -> list[Shape]:
    return [Shape(part, child) for child in (() if tree is None else tree) if kind_of(child) in _SHAPES]
