"""Reads a Word file, by way of HTML."""

import io

import mammoth

from dlos.features.knowledge.chunk import Content
from dlos.features.knowledge.reading.archives import check_archive
from dlos.features.knowledge.reading.web import read_html

_STYLES = "\n".join(
    [
        "p.Title => h1:fresh",
        *(f"p.Heading{n} => h{n + 1}:fresh" for n in range(1, 6)),
        *(f"r.{kind}Reference => sup" for kind in ("Footnote", "Endnote")),
    ]
)


def read_docx(content: bytes) -> Content:
    check_archive(content, "docx")
    return read_html(mammoth.convert(io.BytesIO(content), style_map=_STYLES, convert_image=lambda _: []).value)
