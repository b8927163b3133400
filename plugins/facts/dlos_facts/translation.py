"""Finds the blocks that bear on a sentence by its meaning, since in another language they share none of its words."""

from array import array
from collections import Counter
from collections.abc import Sequence
from operator import mul

from dlos_facts.blocks import Block
from dlos_sdk import Host
from dlos_sdk.v1.analysis_pb2 import Sentence

_MOST_BLOCKS = 100
# The language of a shorter sentence is often mistaken.
_TELLING_WORDS = 4


def nearness(
    host: Host, unjudged: list[str], blocks: Sequence[Block], sentences: Sequence[Sentence]
) -> list[dict[int, float]]:
    """For each sentence that most of the evidence is foreign to, each block's cosine."""
    languages = Counter(passage.language for block in blocks for passage in block.passages)
    texts = [
        each.text
        for each in sentences
        if len(each.terms) >= _TELLING_WORDS and 4 * languages[each.language] < languages.total()
    ]
    if len(blocks) > _MOST_BLOCKS:
        unjudged += [f"a claim is in another language than the evidence, which exceeds {_MOST_BLOCKS} blocks"] * len(
            texts
        )
    if not texts or len(blocks) > _MOST_BLOCKS:
        return []
    vectors = [array("f", each) for each in host.embed([*(" ".join(block.texts) for block in blocks), *texts])]
    return [
        dict(enumerate(sum(map(mul, own, other)) for other in vectors[: len(blocks)])) for own in vectors[len(blocks) :]
    ]
