"""Finds the documents in the prompts that RAG frameworks ship. `stock_prompts.toml` describes those."""

import re
from collections import deque
from dataclasses import dataclass
from importlib.resources import files

import tomli

from dlos_sdk.v1.validate_pb2 import Evidence

_INDENT = re.compile(r"(?m)^[ \t]+")


@dataclass(frozen=True)
class _Prompt:
    cue: list[str]
    opens: str
    closes: str = ""
    each: str = ""
    typed: bool = False


@dataclass(frozen=True)
class Found:
    rest: str
    documents: list[Evidence]
    is_closed: bool
    """If not, the documents may run on into more instructions."""


_PROMPTS = [
    _Prompt(**entry)
    for entry in tomli.loads(files(__package__).joinpath("stock_prompts.toml").read_text("utf-8"))["prompt"]
]


def find_stock_context(text: str, *, by_user: bool) -> Found | None:
    for prompt in _PROMPTS:
        for cue in prompt.cue:
            if (at := text.find(cue)) >= 0 and (opening := re.compile(prompt.opens).match(text, at + len(cue))):
                return _cut(text, opening.end(), prompt, by_user=by_user)
    return None


def _cut(text: str, start: int, prompt: _Prompt, *, by_user: bool) -> Found:
    # An empty context shares its line break with what closes it.
    ends = re.compile(prompt.closes).finditer(text, start - 1) if prompt.closes else iter(())
    # A document may hold the closing words, and so may the question. The last keeps all documents in, which is safe
    # where none is trusted. The first keeps the question out.
    end = next(iter(deque(ends, maxlen=1)) if by_user else ends, None)
    stop = max(start, end.start()) if end else len(text)
    # Templates indent what they loop over, and Markdown would take that for code.
    context = _INDENT.sub("", text[start:stop])
    before, *numbered = re.split(prompt.each, context) if prompt.each else [context]
    pairs = [("", before)] * bool(before.strip() or not numbered) + list(
        zip(numbered[::2], numbered[1::2], strict=True)
    )
    documents = [Evidence(id=name, text=each.strip(), from_user=by_user or prompt.typed) for name, each in pairs]
    return Found(text[:start] + text[stop:], documents, end is not None)
