"""The words of a page with their places, in the order in which they are drawn."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Any

from pypdfium2 import raw

from dlos.features.knowledge.reading.raised import CLOSE, raised

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in points from the top left corner."""

# PDFium puts one of these for the hyphen where a word runs on in the next line.
HYPHEN = "\x02"
_WORD = re.compile(f"[^\\s{HYPHEN}\ufffe]+[{HYPHEN}\ufffe]?")
_MAY_BE_TWO = re.compile(r"\d|[a-z)][A-Z$€£]")
_NO_LETTER = re.compile("[\x00\x01\x03-\x08\x0e-\x1f\ufffd\ue000-\uf8ff\ud800-\udfff]")
# The dots that lead from an item to its price.
_LEADER = re.compile(r"(?:[.·…] ?){5,}")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_BULLET = re.compile(r"[-–•·▪◦●■*o]|\(?(?:\d{1,2}|[a-z])[.)]|\d{1,2}(?:\.\d{1,2})+\.")
_SAMPLED_LETTERS = 40
# In heights of a line. A space is about a quarter.
_CELL_GAP, _LEAST_GAP = 0.8, 0.1
_NARROWEST_SPACE, _WIDEST_SPACE = 0.16, 0.33


@dataclass(slots=True)
class Phrase:
    """A word, or the words of one line up to a wide gap."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    words: Sequence["Phrase"] = ()
    is_placed: bool = False
    """Whether no space leads to it, on a page that draws its spaces. A narrow gap may then be a cell's edge."""

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    def is_level_with(self, other: "Phrase") -> bool:
        return min(self.bottom, other.bottom) - max(self.top, other.top) > min(self.height, other.height) / 2

    def overlaps(self, other: "Phrase") -> bool:
        """From side to side."""
        return min(self.right, other.right) > max(self.left, other.left)


@dataclass(frozen=True)
class Sheet:
    words: list[Phrase]
    height: float
    is_turned: bool = False
    is_garbled: bool = False


def read_words(page: Any) -> Sheet:
    """Turned so that most of the text is upright. Slanted text is a watermark."""
    letters = page.get_textpage()
    handle, count = letters.raw, letters.count_chars()
    text = "".join([chr(min(raw.FPDFText_GetUnicode(handle, n), 0x10FFFF)) for n in range(count)])
    text = _LEADER.sub(lambda dots: " " * len(dots[0]), text)
    found = list(_WORD.finditer(text))
    sample = [word.start() for word in found[:: len(found) // _SAMPLED_LETTERS + 1]]
    left, bottom, right, top = page.get_bbox()
    if _is_garbled(text, sum(raw.FPDFText_HasUnicodeMapError(handle, n) == 1 for n in sample) / (len(sample) or 1)):
        return Sheet([], top - bottom, is_garbled=True)
    turns = Counter(round(_quarter_turns(handle, n)) % 4 for n in sample).most_common(1)
    turn, box = turns[0][0] if turns else 0, raw.FS_RECTF()
    pointer = ctypes.byref(box)

    def box_of(n: int) -> Box:
        raw.FPDFText_GetLooseCharBox(handle, n, pointer)
        if turn % 2:
            if turn == 1:
                return top - box.top, right - box.right, top - box.bottom, right - box.left
            return box.bottom - bottom, box.left - left, box.top - bottom, box.right - left
        if turn:
            return right - box.right, box.bottom - bottom, right - box.left, box.top - bottom
        return box.left - left, top - box.top, box.right - left, top - box.bottom

    spaced = [
        text[word.start() - 1] == " " and not raw.FPDFText_IsGenerated(handle, word.start() - 1) for word in found
    ]
    draws_spaces = 5 * sum(spaced) > len(spaced)
    words: list[Phrase] = []
    for word, has_space in zip(found, spaced, strict=True):
        first, last = box_of(word.start()), box_of(word.end() - 1)
        # Asking for each letter takes four times as long, and matters only where a mark or a cell may join another.
        if abs(first[3] - last[3]) < 0.5 and not _MAY_BE_TWO.search(word[0]) and first[0] <= last[0]:
            parts = [Phrase(word[0], first[0], min(first[1], last[1]), last[2], first[3])]
        elif abs((angle := _quarter_turns(handle, word.start())) - round(angle)) < 0.25:
            parts = list(_runs(word[0], [box_of(n) for n in range(*word.span())]))
        else:
            continue
        for n, part in enumerate(parts):
            part.is_placed = draws_spaces and bool(n or not has_space)
        words += parts
    for each in words:
        each.text = _cleaned(each.text)
    return Sheet([w for w in words if w.text], right - left if turn % 2 else top - bottom, is_turned=bool(turn))


def phrases_of(words: Sequence[Phrase]) -> list[Phrase]:
    """Each keeps its words. Small words that stand high on their line are marked as raised."""
    lines: list[list[Phrase]] = []
    for word in words:
        if lines and _follows(lines[-1], word):
            lines[-1].append(word)
        else:
            lines.append([word])
    return list(map(phrase_of, lines))


def phrase_of(words: Sequence[Phrase]) -> Phrase:
    parts: list[str] = []
    for n, word in enumerate(words):
        beside = max(words[max(0, n - 1) : n + 2], key=lambda other: other.height)
        is_high = word.height < 0.87 * beside.height and word.bottom < beside.bottom - 0.2 * beside.height
        text = raised(word.text) if is_high else word.text
        gap = word.left - words[n - 1].right if n else 0
        # A word that lies to the left of the last one is read from right to left.
        spaced = gap > (2 if is_high else 1) * _LEAST_GAP * beside.height or (n and word.right <= words[n - 1].left)
        parts.append(" " + text if spaced and not (is_high and parts[-1].endswith(CLOSE)) else text)
    usual = sorted(words, key=lambda word: word.height)[len(words) // 2]
    left, right = min(word.left for word in words), max(word.right for word in words)
    return Phrase("".join(parts), left, usual.top, right, usual.bottom, words)


def usual_height(phrases: Iterable[Phrase]) -> float:
    """That of most of the letters."""
    counts: Counter[float] = Counter()
    for phrase in phrases:
        counts[round(phrase.height, 1)] += len(phrase.text)
    return max(counts, key=counts.__getitem__, default=0)


def is_bullet(word: str) -> bool:
    return bool(_BULLET.fullmatch(word))


def _follows(line: Sequence[Phrase], word: Phrase) -> bool:
    last = line[-1]
    height = max(last.height, word.height)
    if min(last.bottom, word.bottom) - max(last.top, word.top) < 0.25 * min(last.height, word.height):
        return False
    gap = max(word.left - last.right, last.left - word.right)
    is_item = len(line) == 1 and is_bullet(last.text) and word.text[0].isalpha()
    is_space = _NARROWEST_SPACE < gap / (height or 1) < _WIDEST_SPACE
    is_cell = word.is_placed and not is_space and abs(word.height - last.height) < 0.1 * height
    return gap < (3 if is_item else _LEAST_GAP if is_cell else _CELL_GAP) * height


def _runs(text: str, boxes: Sequence[Box]) -> Iterator[Phrase]:
    """Parts a word where its letters change their line or their size, or leave a gap."""
    start, spacing = 0, median([after[0] - before[2] for before, after in pairwise(boxes)] or [0])
    for n in range(1, len(text) + 1):
        if n < len(text):
            (_, top, right, bottom), (next_left, next_top, _, next_bottom) = boxes[n - 1], boxes[n]
            height = max(bottom - top, next_bottom - next_top)
            if abs(next_bottom - bottom) < 0.15 * height and next_left - right - max(spacing, 0) < _LEAST_GAP * height:
                continue
        lefts, tops, rights, bottoms = zip(*boxes[start:n], strict=True)
        yield Phrase(text[start:n], min(lefts), min(tops), max(rights), max(bottoms))
        start = n


def _quarter_turns(handle: Any, letter: int) -> float:
    return float(raw.FPDFText_GetCharAngle(handle, letter)) / (math.pi / 2)


def _is_garbled(text: str, unmapped: float) -> bool:
    """A font without a map to Unicode gives the numbers of its shapes. Those of TeX's old fonts happen to be ASCII."""
    printed = len("".join(text.split()))
    if len(_NO_LETTER.findall(text)) > max(0.25 * printed, 3):
        return True
    return unmapped > 0.5 and 2 * sum("a" <= letter <= "z" for letter in text) < printed


def _cleaned(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    # Where a program draws a letter beyond U+FFFF, PDFium gives its two halves.
    text = text.replace("\ufffe", HYPHEN).encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    text = _LIGATURE.sub(lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)
    # Word draws its bullets from a font of symbols.
    return "•" if len(text) == 1 and "\uf000" <= text <= "\uf0ff" else _NO_LETTER.sub("", text)
