"""Reads a file by the format that its name gives."""

import io
import json
import re
import zipfile
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

import charset_normalizer
import mammoth
import pypdfium2
from bs4 import BeautifulSoup
from markdownify import MarkdownConverter

from dlos.knowledge.chunk import Content
from dlos.knowledge.graph.triples import from_turtle
from dlos.knowledge.reading.errors import UnreadableError
from dlos.knowledge.reading.prose import Cutter, size_of
from dlos.knowledge.reading.records import record_chunks
from dlos.knowledge.reading.sheets import read_sheet
from dlos.text.language import has_han

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030"]
_MAX_UNPACKED_BYTES = 2**30
_NOT_CONTENT = "head, script, style, nav, noscript, template, svg, img, del, s, .mw-editsection, sup.reference"
_CONVERTER = MarkdownConverter(
    heading_style="atx", strip=["a"], escape_asterisks=False, escape_underscores=False, table_infer_header=True
)
_DOCX_STYLES = "p.Title => h1:fresh\n" + "".join(f"p.Heading{n} => h{n + 1}:fresh\n" for n in range(1, 6))
# PDFium puts one of these where it has joined a word across two lines.
_JOINED = re.compile("[\x02\ufffe]")
_BULLET = re.compile(r"[-•·▪*] |\d{1,3}[.)、]")
_FULL_LINE, _LEAST_FULL_LINE = 0.7, 50
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_file(name: str, content: bytes) -> Content:
    reader = _READERS.get(suffix := PurePath(name).suffix.lower())
    if reader is None:
        raise UnreadableError(
            f"{suffix or 'no extension'} is no format that DLOS reads; those are {' '.join(_READERS)}"
        )
    try:
        read = reader(content)
    except RecursionError:
        raise UnreadableError("it is nested too deeply") from None
    if not read.chunks and not read.triples:
        raise UnreadableError("it holds no text" + "; a scan needs OCR first" * (suffix == ".pdf"))
    return read


def read_html(content: bytes | str, title: str = "") -> Content:
    page = BeautifulSoup(content, "html.parser")
    title = " ".join(page.title.get_text().split()) if page.title else title
    for element in page.select(_NOT_CONTENT + ", title"):
        element.extract()
    return Content(list(Cutter(title).markdown(_CONVERTER.convert_soup(page))))


def _decoded(content: bytes) -> str:
    readings = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1)
    # Text is hardly ever valid UTF-8 by chance.
    best = min(readings, key=lambda reading: "utf_8" not in reading.could_be_from_charset, default=None)
    if best is None or "\x00" in str(best):
        raise UnreadableError("it is not text; save it in UTF-8")
    return io.StringIO(str(best), newline=None).read()


def _text(content: bytes) -> Content:
    return Content(list(Cutter().plain(_unwrapped(_decoded(content), most=100))))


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


def _docx(content: bytes) -> Content:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise UnreadableError("it unpacks to more than 1 GiB")
    except zipfile.BadZipFile:
        raise UnreadableError("it is damaged, has a password, or is an old .doc; save it again as DOCX") from None
    return read_html(mammoth.convert(io.BytesIO(content), style_map=_DOCX_STYLES, convert_image=lambda _: []).value)


def _pdf(content: bytes) -> Content:
    try:
        document = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        locked = "password" in str(error).lower()
        raise UnreadableError("it needs a password" if locked else "it is damaged, or no PDF") from None
    read, cutter, scans = Content(), Cutter(), []
    with document:
        for number, page in enumerate(document, 1):
            text = _JOINED.sub("", page.get_textpage().get_text_bounded()).replace("\r\n", "\n")
            read.chunks += cutter.plain(_unwrapped(text), number)
            if not text.strip() and any(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])):
                scans.append(number)
            page.close()
    if scans:
        pages = ", ".join(map(str, scans[:10])) + ", …" * (len(scans) > 10)
        read.omission = f"the rest went in, but these pages are only pictures, and need OCR: {pages}"
    return read


def _unwrapped(text: str, most: int = 1000) -> str:
    """Joins each line that reaches the margin to the next. Text with lines longer than `most` is not wrapped."""
    lines = [line.strip() for line in text.split("\n")]
    width = max(map(size_of, lines))
    if width > most:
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
    **dict.fromkeys((".html", ".htm"), read_html),
    ".pdf": _pdf,
    ".docx": _docx,
    **dict.fromkeys((".csv", ".tsv"), lambda content: read_sheet(_decoded(content))),
    ".json": _json,
    ".jsonl": _json_lines,
    **dict.fromkeys((".ttl", ".nt"), lambda content: Content(triples=from_turtle(_decoded(content)))),
}
