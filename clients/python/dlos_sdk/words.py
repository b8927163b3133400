"""Words as the reader takes them. In a script that puts no spaces between words, each character is one."""

import re

# Thai, Lao, Burmese, Khmer, CJK punctuation, kana, Han, and the full-width forms.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff01-\uff9f"
UNSPACED = re.compile(f"[{_UNSPACED}]")
WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]{{1,40}}")
_CHARACTER_WORTH = 0.55


def size_of(text: str) -> float:
    """About how many English words cost as much to read."""
    return len(WORD.findall(text)) - (1 - _CHARACTER_WORTH) * len(UNSPACED.findall(text))
