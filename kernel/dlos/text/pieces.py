"""Finds where a growing text can be cut into pieces that are checked one by one: sentences, rows and blocks.

Invariant: each cut depends on the text alone, never on how much of it has arrived.
"""

import re
from collections.abc import Iterator

from dlos.text.blocks import line_marker
from dlos.text.sentences import ends_at

# Each is one character, judged by what stands before it.
_CHANCE = re.compile(r"""\n|(?<=[.!?…।؟"'”’)\]*_])(?P<space>[ \t])|(?<=[。！？])[^。！？”’」』）\[*\n]""")
_OPENS_JSON = re.compile(r"""\s*(?:\{|\[\s*[\[{"])""")
_OPENS_FENCE = re.compile(r"`{3,}+(?![^`]*`)|~{3,}")
_OPENS_KEY, _CLOSES_KEY = "-----BEGIN", re.compile(".*-----END.*")
_TABLE_RULE = re.compile(r"[ \t>|:]*-[-|: \t]*")
_FINISHED = re.compile(r"""[.!?…:。！？：।؟]["'”’)」』）*_]*(?: ?\[\^?\d{1,3}\])*$|\*\*$""")
_EDGE_CHARACTERS = 80


class Cutter:
    """Holds together what a match can span: a code block, a PEM key, and lines that only wrap. JSON is never cut."""

    def __init__(self) -> None:
        self.text = ""
        self._scanned = 0
        self._line_start = 0
        self._closer: re.Pattern[str] | None = None
        self._in_table = False

    def feed(self, chunk: str, *, complete: bool = False) -> Iterator[int]:
        """The new cuts, as offsets into `text`. Its end is not among them."""
        self.text += chunk
        for chance in _CHANCE.finditer(self.text, self._scanned):
            position = chance.start()
            if _OPENS_JSON.match(self.text, 0, min(position + 1, _EDGE_CHARACTERS)):
                break
            if chance[0] == "\n":
                cuts: bool | None = self._ends_line(position)
            else:
                cuts = self._in_prose(position) and (
                    not chance["space"] or ends_at(self.text, position, complete=complete)
                )
            if cuts is None:
                self._scanned = position
                return
            if cuts:
                yield position
        self._scanned = len(self.text)

    def _in_prose(self, position: int) -> bool:
        text, start = self.text, self._line_start
        marker = line_marker(text, start, position + 1)
        return not (
            self._closer
            or self._in_table
            or marker["heading"]
            or marker.end() > position
            or text.startswith(("```", "~~~"), marker.end(), position)
            or any(text.find(mark, start, position) >= 0 for mark in ("|", _OPENS_KEY))
        )

    def _ends_line(self, end: int) -> bool:
        line = self.text[self._line_start : end].rstrip()
        self._line_start = end + 1
        if self._closer:
            self._closer = None if self._closer.fullmatch(line) else self._closer
            return not self._closer
        marker = line_marker(line, 0, len(line))
        if fence := _OPENS_FENCE.match(line, marker.end()):
            self._closer = re.compile(rf"[ \t>]*{fence[0][0]}{{{len(fence[0])},}}")
        elif _OPENS_KEY in line and not _CLOSES_KEY.fullmatch(line):
            self._closer = _CLOSES_KEY
        if self._closer or not line:
            self._in_table = False
            return not self._closer
        if "|" in line:
            # A header is none until its rule has come.
            self._in_table = self._in_table or bool(_TABLE_RULE.fullmatch(line))
            return self._in_table
        return bool(self._in_table or marker["heading"] or marker["item"] or _FINISHED.search(line[-_EDGE_CHARACTERS:]))
