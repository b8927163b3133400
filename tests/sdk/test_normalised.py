import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlos_sdk.normalised import Normalised


@pytest.mark.parametrize(
    ("original", "without", "text", "word", "quote"),
    [
        ("see Ｈｅｒｏｎ now", "", "see Heron now", "Heron", "Ｈｅｒｏｎ"),
        ("a He\u200bron\u200b b", "", "a Heron b", "Heron", "He\u200bron"),
        ("the o\ufb03ce\u00a0key", "", "the office key", "key", "key"),
        ("cafe\u0301 ٤٢", "", "café 42", "café", "cafe\u0301"),
        ("it’s **so**，好", "*", "it's so,好", "so,", "so**，"),
    ],
)
def test_a_match_is_reported_on_the_original(original, without, text, word, quote):
    normalised = Normalised(original, without)
    assert normalised.text == text
    start, end = normalised.original_span(text.index(word), text.index(word) + len(word))
    assert original[start:end] == quote


@given(st.text("ab *\u200b\u0301ﬃＨ好㎏", max_size=12), st.sampled_from(["", "*"]))
def test_every_character_comes_from_its_place(original, without):
    normalised = Normalised(original, without)
    for position, character in enumerate(normalised.text):
        start, end = normalised.original_span(position, position + 1)
        assert character in Normalised(original[start:end], without).text
