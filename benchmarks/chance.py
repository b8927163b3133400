"""How often the calculator derives a figure by chance.

python -m benchmarks.chance

In each answer of the corpus's test part, a right figure that no source states is moved by 5% to 40%, to one of as many
digits. It needs no model.
"""

import random
import re
from collections import Counter

from dlos_facts.calculator.figures import AMOUNTS
from dlos_facts.worksheet import Entry
from dlos_sdk import ValidateRequest
from training.reader import variants
from training.reader.framed import frames_of

_DIGITS = re.compile(r"\d[\d,]*(?:\.(\d+))?")


def entries(request: ValidateRequest) -> list[Entry]:
    return [entry for frame in frames_of(request) for entry in frame.entries]


def main() -> None:
    chance, counts = random.Random(0), Counter[str]()
    for source in variants.sources_in(variants.TEST):
        for request in (variants.variant(source, exchange, ()).request for exchange in source.exchanges):
            for entry in (e for e in entries(request) if not e.is_stated and e.value.kind in AMOUNTS):
                counts.update(["right"] + ["right derived"] * bool(entry.working))
                if digits := _DIGITS.search(request.output, entry.value.start, entry.value.end):
                    amount = float(digits[0].replace(",", "")) * (
                        1 + chance.choice((-1, 1)) * chance.uniform(0.05, 0.4)
                    )
                    moved = ValidateRequest()
                    moved.CopyFrom(request)
                    spelling = f"{amount:,.{len(digits[1] or '')}f}"
                    moved.output = request.output[: digits.start()] + spelling + request.output[digits.end() :]
                    for other in entries(moved) if moved != request else ():
                        if other.value.start == entry.value.start and not other.is_stated:
                            counts.update(["moved"] + ["moved derived"] * bool(other.working))
    for kind in ("right", "moved"):
        derived = counts[f"{kind} derived"]
        print(
            f"{kind} figures that no source states: {derived} of {counts[kind]} derived ({derived / counts[kind]:.1%})"
        )


if __name__ == "__main__":
    main()
