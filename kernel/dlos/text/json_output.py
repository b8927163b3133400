"""Reads an output that is JSON: running text as claims, and each other value as a claim under its key."""

import re
from collections.abc import Callable, Sequence

from dlos.text.claims import ClaimReader, ReadText
from dlos.text.json_leaves import leaves
from dlos_sdk.v1.analysis_pb2 import Claim, Clause, Sentence

_RUNNING_TEXT = re.compile(r"[^\W\d][.!?]$|[。！？\n]|(?:\S+ ){7}")
_SAYS_SOMETHING = re.compile(r"[^\W_]")


def read_json_output(output: str, reader: Callable[[str], ClaimReader], keep_time: Callable[[], None]) -> ReadText:
    whole = ReadText()
    for leaf in leaves(output):
        keep_time()
        value = leaf.value
        if leaf.token[0] == "null" or not _SAYS_SOMETHING.search(value):
            continue
        if len(value) > 200 or _RUNNING_TEXT.search(value):
            read = reader(value).read(keep_time)
        else:
            read = reader(value).read_as_field(", ".join(leaf.keys).lower())
        offsets = leaf.offsets()
        for claim in read.claims:
            claim.sentence += len(whole.sentences)
            _move(claim, offsets)
            for word in claim.words:
                if word.HasField("source_start"):
                    word.source_start = offsets[word.source_start]
        for sentence in read.sentences:
            _move(sentence, offsets)
            for clause in sentence.clauses:
                _move(clause, offsets)
        whole.sentences += read.sentences
        whole.claims += read.claims
    return whole


def _move(span: Sentence | Clause | Claim, offsets: Sequence[int]) -> None:
    span.start, span.end = offsets[span.start], offsets[span.end]
