import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlos.llm.thinking import ThinkingSplitter
from dlos.text.pieces import Cutter


def cuts_of(chunks):
    cutter = Cutter()
    return [cut for chunk in chunks for cut in cutter.feed(chunk)] + list(cutter.feed("", complete=True))


@pytest.mark.parametrize(
    "marked",
    [
        "Tea is hot.¦ Dr. Lee pays $3.50 at 9 a.m. sharp!¦ Why?",
        "We are in the U.S.¦ The rest is not.",
        'He said "Go." and left.¦ Fine.',
        "茶是热的。¦冰是冷的！¦好",
        "Steps:¦\n1. Boil it.¦ Wait.¦\n2. Pour¦\n¦\n## End. Now¦\nBye",
        "The door\ncode is long.¦\nYes",
        "| a. B | b |\n|---|---|¦\n| c. D | d |¦\n¦\nDone.¦ Yes",
        "Run:¦\n```sh\nls. Now\n\npwd\n```¦\nDone",
        "-----BEGIN KEY-----\nA: b.\n\nabc\n-----END KEY-----¦\nDone",
        '{"a": "One. Two.",\n\n"b": 1}\n',
    ],
)
def test_where_a_stream_is_cut(marked):
    text = marked.replace("¦", "")
    expected = [place - number for number, place in enumerate(n for n, c in enumerate(marked) if c == "¦")]
    assert cuts_of([text]) == cuts_of(text) == expected


def test_a_plain_sentence_does_not_wait_for_the_next():
    assert list(Cutter().feed("Tea is hot. ")) == [11]


def chunked(text, sizes):
    for size in sizes:
        yield text[:size]
        text = text[size:]
    yield text


WORDS = [
    *[
        "Go.",
        "a.m.",
        "No.",
        "5",
        "B.",
        "The",
        "the",
        "!",
        '"',
        "[1]",
        "。",
        "好",
        "**",
        "-",
        "1.",
        "#",
        "|",
        "-|-",
        "```",
        "{",
        "-----BEGIN",
        "-----END",
    ],
    " ",
    " ",
    "\n",
]


@given(st.lists(st.sampled_from(WORDS), max_size=40).map("".join), st.lists(st.integers(0, 6), max_size=40))
def test_chunking_moves_no_cut(text, sizes):
    assert cuts_of(chunked(text, sizes)) == cuts_of([text])


@given(
    st.sampled_from(
        [("<think>a < b</think>\n\n", "Yes. <think>"), ("", "<thin ice"), (" <think>cut off", ""), ("", "<t")]
    ),
    st.lists(st.integers(0, 6), max_size=20),
)
def test_thinking_is_found_in_any_chunks(expected, sizes):
    splitter = ThinkingSplitter()
    pairs = [*map(splitter.feed, chunked("".join(expected), sizes)), splitter.feed("", complete=True)]
    assert tuple(map("".join, zip(*pairs, strict=True))) == expected
