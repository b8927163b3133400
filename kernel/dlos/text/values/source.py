"""The text being read, beside a folded copy that has the same offsets."""

import re

from dlos.text.values.lexicon import phrases

_FOLDS = {
    **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},
    # A Chinese comma separates list items, never thousands.
    "，": "，",
    **dict.fromkeys("‐‑‒–—−", "-"),
    **dict.fromkeys("\u00a0\u2007\u2009\u202f\u3000", " "),
    # The one letter whose lower case is longer than itself.
    "İ": "i",
    **dict(zip("’⁄〜￥￡µº", "'/~¥£μ°", strict=True)),
}
_FOLDABLE = re.compile(f"[{''.join(_FOLDS)}]")
_RANGE_LINKS = phrases("range_links")


class Source:
    def __init__(self, text: str, *, decimal_commas: bool = False) -> None:
        self.text = text
        self.decimal_commas = decimal_commas
        self.folded = (text if text.isascii() else _FOLDABLE.sub(lambda found: _FOLDS[found[0]], text)).lower()
        # The end of the last value found. No reader reaches back past it.
        self.floor = 0

    def skip_spaces(self, position: int) -> int:
        for _ in range(2):
            position += self.folded.startswith(" ", position)
        return position

    def range_continues(self, start: int, end: int) -> int | None:
        """Where the far end would start, if a range goes on from the value at this span."""
        if link := _RANGE_LINKS.after(self.folded, end):
            return link[1] + 3 if self.folded.startswith("-to-", end) else self.skip_spaces(link[1])
        if self.folded.startswith(" and ", end) and "between" in self.folded[max(0, start - 9) : start]:
            return end + len(" and ")
        return None

    def opens_sentence(self, position: int) -> bool:
        before = self.folded[max(0, position - 6) : position].rstrip(" *\"'“(-")
        return not before or before[-1] in ".!?:;\n"
