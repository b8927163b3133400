"""A field as the detectors read it: normalised, and with JSON's escapes undone at any depth of nesting."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from dlos_privacy.detector import Match
from dlos_sdk.normalised import Normalised

# Normalising leaves these alone: ASCII, and the common letters of Latin, Greek, Cyrillic, kana, Han and Hangul.
_STABLE = r"\x00-\x5b\x5d-\x7f\xc0-\xffΑ-ωЀ-џぁ-ゖァ-ヺ一-鿿가-힣"
_ESCAPE = r"""\\{0,7}(?:[nrt"/]|u[dD][89abAB]\w\w\\{1,8}u[dD][c-fC-F]\w\w|u\w{4})""".replace(r"\w", "[0-9a-fA-F]")
# One leading class lets the engine skip quickly to the next piece.
_PIECE = re.compile(rf"[^{_STABLE}](?:(?<=\\){_ESCAPE}|(?<!\\)|(?=\\{{8}})\\*(?=\\{{8}}))")


def plain_text(original: str) -> str:
    if original.isascii() and "\\" not in original:
        return original
    return _PIECE.sub(lambda piece: _plain(piece[0]), original)


def in_original(original: str, matches: Sequence[Match]) -> Iterator[Match]:
    """Moves matches in `plain_text(original)`, which are in order and apart, to their places in the original."""
    origins = _origins(original, (place for match in matches for place in (match.start, match.end - 1)))
    for match in matches:
        yield Match(next(origins)[0], next(origins)[1], match.kind)


def _origins(original: str, positions: Iterator[int]) -> Iterator[tuple[int, int]]:
    """Walks the text again, since a table of offsets would cost memory for the many fields with no match."""
    position = next(positions, None)
    shift = 0
    for piece in _PIECE.finditer(original):
        start, end = piece.span()
        length = len(_plain(piece[0]))
        while position is not None and position + shift < start + length:
            yield (start, end) if position + shift >= start else (position + shift, position + shift + 1)
            position = next(positions, None)
        if position is None:
            return
        shift += end - start - length
    while position is not None:
        yield position + shift, position + shift + 1
        position = next(positions, None)


# Piece by piece and cached, because `Normalised` takes microseconds for each character outside ASCII.
@lru_cache(maxsize=2**14)
def _plain(piece: str) -> str:
    if piece[0] == "\\" and piece[-1] != "\\":
        piece = json.loads('"' + re.sub(r"\\+", r"\\", piece) + '"')
        # RE2 cannot read half a surrogate pair.
        piece = piece.encode(errors="replace").decode()
    text = Normalised(piece).text
    # Some signs expand to a phrase, which would multiply the text's size. None of them is part of a value.
    return text if len(text) <= 3 else piece
