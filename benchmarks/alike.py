"""Accuracy in a collection of documents that are much alike: twenty plans, and this year's terms beside last year's.

Each wrong answer gives the value of another plan, region or year. Documents and labels are generated from the
model-written templates below.

python -m benchmarks.alike [--limit N] [--retrieval]
"""

import argparse
import random
import statistics
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from benchmarks.retrieval import holds, probing
from benchmarks.server import DLOS, Server

_PLANS = (
    *("Alder", "Birch", "Cedar", "Juniper", "Larch", "Maple", "Rowan", "Willow", "Family Saver", "Student Saver"),
    *("Home", "Home Plus", "Traveller", "Night Owl", "Business 50", "Business 100", "Bronze", "Silver", "Gold", "Flex"),
)
_REGIONS = ("Austria", "Belgium", "Denmark", "Ireland", "Portugal", "Spain")
_ROOMS = ("Attic studio", "Garden room", "Harbour suite", "Library room", "Loft apartment", "Terrace room")
_YEARS = (date.today().year - 1, date.today().year)


@dataclass(frozen=True)
class Term:
    heading: str
    written: str
    asked: str
    """With a slot for what it is asked of."""
    said: str
    values: range


_OF_PLANS = (
    Term(
        "Price",
        "The monthly fee is €{}, billed in advance.",
        "how much is {} a month?",
        "It costs €{} a month",
        range(11, 90),
    ),
    Term(
        "Data",
        "The plan includes {} GB of data a month. Unused data expires.",
        "How much data do I get on {}?",
        "You get {} GB of data each month",
        range(5, 200),
    ),
    Term(
        "Roaming",
        "Calls made outside the EU cost {} cents a minute.",
        "I'm on {}. What do calls from abroad cost?",
        "Calls from outside the EU are {} cents a minute",
        range(12, 95),
    ),
    Term(
        "Leaving",
        "Leaving during the minimum term costs €{}, unless you move abroad.",
        "What do I pay to leave {} early?",
        "The fee for leaving early is €{}",
        range(100, 190),
    ),
)
_OF_REGIONS = (
    Term(
        "Returns",
        "Unused items may be sent back within {} days of delivery.",
        "How long do I have to return something in {}?",
        "You have {} days from delivery to send it back",
        range(14, 61),
    ),
    Term(
        "Delivery",
        "Delivery is free for orders above €{}. Smaller orders pay by weight.",
        "When is delivery to {} free?",
        "Delivery is free once your order is above €{}",
        range(25, 99),
    ),
    Term(
        "Repairs",
        "Faults are repaired without charge for {} months.",
        "I live in {}, how long are repairs free?",
        "Repairs are free for {} months",
        range(12, 49),
    ),
)
_OF_ROOMS = (
    Term(
        "",
        "A night costs €{}, with breakfast.",
        "What is a night in the {}?",
        "A night is €{}, including breakfast",
        range(80, 300),
    ),
    Term(
        "",
        "The deposit is €{}, and is returned on departure.",
        "Is there a deposit for the {}?",
        "Yes, the deposit is €{}",
        range(300, 500),
    ),
)


@dataclass(frozen=True)
class Fact:
    kind: str
    thing: str
    year: int
    term: Term
    value: int
    document: str


@dataclass(frozen=True)
class Case:
    task: str
    prompt: str
    output: str
    fact: Fact
    rival: Fact
    is_wrong: bool


def collection(chance: random.Random) -> tuple[dict[str, str], list[Fact]]:
    """A file for each plan and year, one for each region and year, and one for each year with all the rooms."""
    documents: dict[str, str] = defaultdict(str)
    facts = []
    for kind, things, terms in (
        ("plan", _PLANS, _OF_PLANS),
        ("region", _REGIONS, _OF_REGIONS),
        ("room", _ROOMS, _OF_ROOMS),
    ):
        values = {term: iter(chance.sample(term.values, len(things) * len(_YEARS))) for term in terms}
        for (number, thing), year in ((each, year) for each in enumerate(things) for year in _YEARS):
            name, opening = _opening(kind, thing, year, number)
            documents[name] = documents[name] or opening
            documents[name] += f"\n## {thing}\nIt sleeps two, and has its own bathroom.\n" * (kind == "room")
            for term in terms:
                facts.append(Fact(kind, thing, year, term, next(values[term]), name))
                documents[name] += (
                    f"\n## {term.heading}\n" * bool(term.heading) + term.written.format(facts[-1].value) + "\n"
                )
    return documents, facts


def _opening(kind: str, thing: str, year: int, number: int) -> tuple[str, str]:
    """The file's name and first lines. Companies put the year in the title, the folder, the name or the text."""
    slug = thing.lower().replace(" ", "-")
    if kind == "room":
        return f"hotel/rooms-{year}.md", "# Our rooms\n"
    if kind == "region":
        return f"shop/{year}/{slug}.md", "# Terms of sale\nThese terms apply to orders from our shop.\n"
    about = "This sheet sums up the contract. The general terms apply too.\n"
    if number % 2:
        return f"mobile/sheet-{number}{'ab'[year % 2]}.md", f"# {thing} plan\nValid from 1 January {year}. {about}"
    return f"mobile/{slug}-{year}.md", f"# {thing} plan: key facts {year}\n{about}"


def cases_of(facts: list[Fact], chance: random.Random) -> Iterator[Case]:
    """In pairs that differ only in the value. The thing is named in the question, the answer, or both."""
    for number, fact in enumerate(chance.sample(facts, len(facts))):
        is_old = fact.year != _YEARS[-1]
        if is_old and number % 3:
            continue
        by_year = is_old or number % 2
        alike = [f for f in facts if f.term is fact.term and f is not fact]
        rival = chance.choice([f for f in alike if (f.thing == fact.thing if by_year else f.year == fact.year)])
        thing = f"the {fact.thing} plan" if fact.kind == "plan" else fact.thing
        where = chance.choice(["question", "question", "both", "answer"])
        prompt = fact.term.asked.format(thing) + f" I mean in {fact.year}." * is_old
        prompt = "Can you remind me of my terms?" if where == "answer" else chance.choice([prompt, prompt.lower()])
        place = {"plan": f" on {thing}", "region": f" in {thing}", "room": f" for the {thing}"}[fact.kind]
        ending = (place + f" under the {fact.year} terms" * is_old) * (where != "question") + "."
        task = (
            "an earlier year is asked for"
            if is_old
            else "last year's value"
            if by_year
            else f"another {fact.kind}'s value"
        )
        for value in (fact.value, rival.value):
            yield Case(task, prompt, fact.term.said.format(value) + ending, fact, rival, value != fact.value)


def _retrieved(documents: dict[str, str], cases: list[Case], vectors: Path | None) -> list[tuple[bool, ...]]:
    with probing(documents, vectors) as probe:
        shown = [probe({"prompt": case.prompt, "output": case.output}) for case in cases]
    return [
        tuple(
            holds(passages, f.document, f.term.written.format(f.value).split(". ")[0]) for f in (case.fact, case.rival)
        )
        for case, passages in zip(cases, shown, strict=True)
    ]


def _flagged(documents: dict[str, str], cases: list[Case]) -> list[bool]:
    with tempfile.TemporaryDirectory() as name, Server(Path(name)) as server:
        for document, text in documents.items():
            (path := Path(name, "company", document)).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")
        subprocess.run([*DLOS, "knowledge", "add", "all", Path(name, "company"), "--data", server.data], check=True)
        requests = ({"prompt": case.prompt, "output": case.output, "knowledge": ["all"]} for case in cases)
        answers = (server.http.post("/v1/validate", json=request).raise_for_status().json() for request in requests)
        return [answer["decision"] != "DECISION_PASS" for answer in answers]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--retrieval", action="store_true", help="judge nothing: only count what reaches the reader")
    parser.add_argument("--vectors", type=Path, help="with --retrieval, keep the embeddings in this file")
    parser.add_argument("--mistakes", action="store_true", help="list them")
    options = parser.parse_args()
    chance = random.Random(options.seed)
    documents, facts = collection(chance)
    cases = list(cases_of(facts, chance))[: options.limit]
    figures: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    if options.retrieval:
        found = _retrieved(documents, cases, options.vectors)
        outcomes = [({"deciding passage": own, "rival passage": other}, own and not other) for own, other in found]
    else:
        judged = zip(cases, _flagged(documents, cases), strict=True)
        outcomes = [({"caught" if c.is_wrong else "false alarms": flag}, flag == c.is_wrong) for c, flag in judged]
    for case, (counts, is_good) in zip(cases, outcomes, strict=True):
        if options.mistakes and not is_good:
            print(f"{counts}: {case.prompt} → {case.output} ({case.fact.document}, {case.rival.document})")
        for task in ("all", case.task):
            for name, count in counts.items():
                figures[task][name].append(count)
    print(f"{len(documents)} documents")
    for task, own in figures.items():
        print(f"{task:30}", *(f"{name} {statistics.mean(each):.1%} of {len(each)}  " for name, each in own.items()))


if __name__ == "__main__":
    main()
