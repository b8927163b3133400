"""Text as a reader sees it, with the way back to the original's offsets."""

import json
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator

# With the character before it, which a combining mark belongs to.
_NOT_ASCII = r"[\x00-\x7f]?[^\x00-\x7f]+"
ESCAPE = re.compile(r'\\{1,8}(?:[nrt"/]|u[dD][89abAB]HH\\{1,8}u[dD][c-fC-F]HH|uHHHH)'.replace("H", "[0-9a-fA-F]"))
_SPELLINGS = str.maketrans("‘’ʼ“”‐‑‒–−", "'''\"\"-----")
_INVISIBLE = re.compile("[\u034f\u115f\u1160\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")


class Normalised:
    """NFKC, with plain quotes, dashes and digits, and without invisible characters. Letter case stays.

    The ASCII characters in `without` are dropped too. With `unescape`, JSON's escapes are undone, at any depth.
    """

    def __init__(self, original: str, without: str = "", *, unescape: bool = False) -> None:
        # Each piece that changed: its start and end here, and in the original.
        self._changes: list[tuple[int, int, int, int]] = []
        pieces: list[str] = []
        done = length = 0
        for start, end in _pieces(original, without, unescape):
            piece = original[start:end]
            if (plain := "" if piece in without else _plain(piece)) != piece:
                length += start - done
                self._changes.append((length, length + len(plain), start, end))
                pieces += (original[done:start], plain)
                done, length = end, length + len(plain)
        self.text = "".join(pieces) + original[done:]

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        """Where `text[start:end]`, which must not be empty, stands in the original."""
        return self._origin(start)[0], self._origin(end - 1)[1]

    def _origin(self, position: int) -> tuple[int, int]:
        index = bisect_right(self._changes, position, key=lambda change: change[0])
        _, end, original_start, original_end = self._changes[index - 1] if index else (0, 0, 0, 0)
        if position < end:
            return original_start, original_end
        return original_end + position - end, original_end + position - end + 1


def _pieces(text: str, without: str, unescape: bool) -> Iterator[tuple[int, int]]:
    """The spans that may change: escapes, and characters with their combining marks."""
    kinds = [f"(?P<escape>{ESCAPE.pattern})"] * unescape + [f"[{re.escape(without)}]"] * bool(without)
    for run in re.finditer("|".join([*kinds, _NOT_ASCII]), text):
        start = run.start()
        if run.lastgroup:
            yield run.span()
            continue
        for end in range(start + 1, run.end() + 1):
            if end == run.end() or not unicodedata.combining(text[end]):
                yield start, end
                start = end


def _plain(piece: str) -> str:
    if ESCAPE.fullmatch(piece):
        piece = json.loads('"' + re.sub(r"\\+", r"\\", piece) + '"').encode(errors="replace").decode()
    if unicodedata.category(piece[0]) == "Cf" or _INVISIBLE.match(piece):
        return ""
    if piece.isdecimal():
        return str(int(piece))
    return unicodedata.normalize("NFKC", piece).translate(_SPELLINGS)
