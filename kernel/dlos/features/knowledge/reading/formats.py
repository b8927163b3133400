"""Reads a file by the format that its name gives."""

import io
import json
import re
from collections.abc import Callable
from pathlib import PurePath
from pkgutil import resolve_name
from typing import Any

import charset_normalizer

from dlos.features.knowledge.chunk import Content
from dlos.features.knowledge.graph.triples import from_turtle
from dlos.features.knowledge.reading.errors import UnreadableError
from dlos.features.knowledge.reading.prose import Cutter, size_of
from dlos.features.knowledge.reading.records import record_chunks
from dlos.features.knowledge.reading.separated import read_csv
from dlos.text.language import has_han

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030"]
_BULLET = re.compile(r"[-•·▪*] |\d{1,3}[.)、]")
_FULL_LINE, _LEAST_FULL_LINE, _WIDEST_WRAP = 0.7, 50, 100
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_file(name: str, content: bytes) -> Content:
    reader = _READERS.get(suffix := PurePath(name).suffix.lower())
    if reader is None:
        if suffix in (".doc", ".xls", ".ppt"):
            raise UnreadableError(f"{suffix} is an old format; save it as {suffix}x")
        raise UnreadableError(
            f"{suffix or 'no extension'} is no format that DLOS reads; those are {' '.join(_READERS)}"
        )
    try:
        read = reader(content)
    except RecursionError:
        raise UnreadableError("it is nested too deeply") from None
    if not read.chunks and not read.triples:
        raise UnreadableError("it holds no text" + f"; {read.omission}" * bool(read.omission))
    read.omission = read.omission and f"the rest went in, but {read.omission}"
    return read


def _decoded(content: bytes) -> str:
    readings = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1)
    # Text is hardly ever valid UTF-8 by chance.
    best = min(readings, key=lambda reading: "utf_8" not in reading.could_be_from_charset, default=None)
    if best is None or "\x00" in str(best):
        raise UnreadableError("it is not text; save it in UTF-8")
    return io.StringIO(str(best), newline=None).read()


def _text(content: bytes) -> Content:
    return Content(list(Cutter().plain(_unwrapped(_decoded(content)))))


def _json(content: bytes) -> Content:
    return Content(list(record_chunks(_parsed(_decoded(content)))))


def _json_lines(content: bytes) -> Content:
    lines = enumerate(_decoded(content).split("\n"))
    return Content(list(record_chunks([_parsed(line, above) for above, line in lines if line.strip()])))


def _parsed(text: str, lines_above: int = 0) -> Any:
    try:
        value = json.loads(text, parse_constant=str)
    except json.JSONDecodeError as error:
        raise UnreadableError(f"line {error.lineno + lines_above} is not JSON: {error.msg}") from None
    except ValueError:
        raise UnreadableError("it holds a number with too many digits") from None
    if "\\u" in text and _SURROGATE.search(json.dumps(value, ensure_ascii=False)):
        raise UnreadableError("it holds half of a surrogate pair; a text was cut inside a character")
    return value


def _later(name: str) -> Callable[[bytes], Content]:
    """A format's libraries are imported with its first file, since together they take seconds."""
    return lambda content: resolve_name(f"{__package__}.{name}")(content)


def _unwrapped(text: str) -> str:
    """Joins each line that reaches the margin to the next. Text with very long lines is not wrapped."""
    lines = [line.strip() for line in text.split("\n")]
    width = max(map(size_of, lines))
    if width > _WIDEST_WRAP:
        return text
    parts: list[str] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        full = size_of(line) >= max(_FULL_LINE * width, _LEAST_FULL_LINE) and not line.endswith((*".!?:。！？：|",))
        wraps = full and following and not _BULLET.match(following)
        parts += (line, "\n" if not wraps else "" if has_han(line[-1]) else " ")
    return "".join(parts)


_READERS: dict[str, Callable[[bytes], Content]] = {
    ".txt": _text,
    **dict.fromkeys((".md", ".markdown"), lambda content: Content(list(Cutter().markdown(_decoded(content))))),
    **dict.fromkeys((".html", ".htm"), _later("web:read_html")),
    ".pdf": _later("pdf.document:read_pdf"),
    ".docx": _later("word:read_docx"),
    **dict.fromkeys((".xlsx", ".xlsm"), _later("workbooks:read_workbook")),
    ".pptx": _later("slides:read_slides"),
    **dict.fromkeys((".csv", ".tsv"), lambda content: read_csv(_decoded(content))),
    ".json": _json,
    ".jsonl": _json_lines,
    **dict.fromkeys((".ttl", ".nt"), lambda content: Content(triples=from_turtle(_decoded(content)))),
}
