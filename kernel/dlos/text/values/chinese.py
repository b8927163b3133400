"""The arithmetic of Chinese numerals."""

DIGITS = dict(zip("零〇一二两兩三四五六七八九", (0, 0, 1, 2, 2, 2, 3, 4, 5, 6, 7, 8, 9), strict=True))
PLACES = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
DIGIT = f"[{''.join(DIGITS)}]"
# A day, month, hour or minute, in either script.
SMALL_NUMBER = r"(?:[0-9]{1,2}|[二三四五]?十[一二三四五六七八九]?|零?[零一二两三四五六七八九])"


def whole_number(numeral: str) -> int:
    """Read 三百零五, the clipped 三百五 (350), digit by digit as in 二〇二五, or Arabic digits."""
    if numeral.isascii():
        return int(numeral)
    if all(character in DIGITS for character in numeral):
        return int("".join(str(DIGITS[character]) for character in numeral))
    total = section = digit = 0
    for character in numeral:
        place = PLACES.get(character)
        if place is None:
            digit = DIGITS[character]
            continue
        if place < 10**4:
            section += (digit or 1) * place
        elif total < place:
            total, section = (total + section + digit or 1) * place, 0
        else:
            total, section = total + (section + digit) * place, 0
        digit = 0
    if digit and numeral[-2] in PLACES:
        digit *= PLACES[numeral[-2]] // 10
    return total + section + digit
