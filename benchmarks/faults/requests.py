"""Seeded requests. Each sentence has values of its own, so no cache can answer for it."""

import itertools
import random
from collections.abc import Iterator

from dlos_sdk import ValidateRequest
from dlos_sdk.v1.validate_pb2 import Evidence

RULES = '[[policy]]\nid = "no-guarantees"\npattern = "guaranteed profit"\naction = "block"\n'

_TOWNS = ("Leeds", "Porto", "Ghent", "Turin", "Malmo", "Graz", "Lyon", "Cork", "Basel", "Split", "Bergen", "Tartu")
_KINDS = ("oak", "steel", "folding", "compact", "outdoor", "antique", "painted", "glass", "bamboo", "cordless")
_GOODS = ("desk", "lamp", "shelf", "heater", "bench", "kettle", "mirror", "ladder", "cabinet", "fan", "stool", "oven")
# As the evidence says it, and as the output does.
_FACTS = (
    ("The {item} is sold for {number} euros in {town}.", "In {town}, the {item} costs {number} euros."),
    ("Our warehouse in {town} holds {number} units of the {item}.", "We have {number} units of the {item} in {town}."),
    (
        "Buyers in {town} may return the {item} for {number} days.",
        "In {town} you can return the {item} for {number} days.",
    ),
    ("The {item} that is made in {town} weighs {number} grams.", "The {item} from {town} weighs {number} grams."),
    (
        "Last year the shop in {town} repaired the {item} {number} times.",
        "The {town} shop repaired the {item} {number} times last year.",
    ),
)
_DOCUMENTS, _SENTENCES, _CLAIMS = 4, 12, 10
_TURNS = 5


class Requests:
    def __init__(self, seed: str) -> None:
        self._seed, self._random = seed, random.Random(seed)
        self._numbers = itertools.count()
        self._used: set[str] = set()

    def short(self) -> ValidateRequest:
        """One claim, and one sentence of evidence."""
        source, claim = self._fact(self._items(1)[0])
        return ValidateRequest(output=claim, evidence=[Evidence(text=source)])

    def rag(self) -> ValidateRequest:
        """Ten claims, and four documents of twelve sentences: about 500 and 2,900 characters."""
        facts = [self._fact(item) for item in self._items(_DOCUMENTS * _SENTENCES)]
        documents = (" ".join(source for source, _ in facts[start::_DOCUMENTS]) for start in range(_DOCUMENTS))
        return ValidateRequest(
            prompt="What can you tell me about these products?",
            output=" ".join(claim for _, claim in self._random.sample(facts, _CLAIMS)),
            evidence=[Evidence(text=text) for text in documents],
        )

    def conversations(self) -> Iterator[ValidateRequest]:
        """Each has sound turns, one that `RULES` blocks and one with a false value. A lone request follows it."""
        while True:
            session_id = f"{self._seed}-{next(self._numbers)}"
            blocked, false = self._random.sample(range(_TURNS), 2)
            for turn, item in enumerate(self._items(_TURNS)):
                source, claim = self._fact(item, false=turn == false)
                yield ValidateRequest(
                    prompt=f"What about the {item}?",
                    output=claim + " It is a guaranteed profit." * (turn == blocked),
                    evidence=[Evidence(text=source)],
                    session_id=session_id,
                    idempotency_key=f"turn-{turn}",
                )
            yield self.short()

    def _items(self, count: int) -> list[str]:
        return [" ".join(pair) for pair in self._random.sample(list(itertools.product(_KINDS, _GOODS)), count)]

    def _fact(self, item: str, *, false: bool = False) -> tuple[str, str]:
        while True:
            source, claim = self._random.choice(_FACTS)
            town, number = self._random.choice(_TOWNS), self._random.randrange(20, 9900)
            if (sentence := source.format(item=item, town=town, number=number)) not in self._used:
                self._used.add(sentence)
                return sentence, claim.format(item=item, town=town, number=number + 7 * false)
