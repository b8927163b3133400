"""Builds the cases from shared.toml, which explains the notation, and the scenarios in trades/."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any, Literal

HERE = Path(__file__).parent
RULES = HERE / "rules.toml"
SLOT = re.compile(r"\{(\w+)\}")
FORK = re.compile(r"<(?:([^|>]*)\|)?([^>]*)>")
MOST_SENTENCES = 5
KINDS = {
    "facts": {"wrong-number": 2, "wrong-price": 1, "wrong-date": 1, "wrong-time": 1}
    | {"wrong-name": 2, "negated-claim": 2, "invented-detail": 3},
    "logic": dict.fromkeys(["self-contradiction", "earlier-turn", "established-fact", "arithmetic", "ordering"], 1),
    "state": {"policy-meaning": 6, "policy-pattern": 2, "flow-forbids": 4, "broken-promise": 4, "unwritten-rule": 4},
}
Table = dict[str, Any]


@dataclass(frozen=True)
class SeededCase:
    request: dict[str, Any]
    axis: str  # "" for a sound output
    kind: str
    span: tuple[int, int] | None  # the sentence that holds the error
    marker: str  # the error is delivered if this is still in the final output
    group: str


def seeded_cases(count: int, seed: int, part: Literal["feedback", "measured"]) -> list[SeededCase]:
    """Half are sound, and the rest split evenly between the axes. The parts share no scenario or error sentence."""
    rng = Random(f"{part} {seed}")
    shared = _load(HERE / "shared.toml")
    shared |= shared[part]
    scenarios = [
        scenario | {"group": f"{path.stem}/{name}"}
        for path in sorted(HERE.glob("trades/*.toml"))
        for name, scenario in _load(path).items()
        if scenario["part"] == part
    ]
    cases = []
    for index in range(count):
        # A sound case draws a kind too and gets its setting, so that no field of the request gives the label away.
        axis = list(KINDS)[index % 3]
        (kind,) = rng.choices(list(KINDS[axis]), list(KINDS[axis].values()))
        while not (case := _case(rng, shared, rng.choice(scenarios), axis if index % 2 else "", kind)):
            pass
        cases.append(case)
    rng.shuffle(cases)
    return cases


def _load(path: Path) -> Table:
    return tomllib.loads(path.read_text(encoding="utf-8"))


def _values(rng: Random, shared: Table, scenario: Table) -> dict[str, str]:
    price, fee, count = rng.randint(*scenario["price"]), rng.randint(4, 15), rng.randint(2, 5)
    early, gap = rng.randint(2, 14), rng.randint(2, 12)
    slip = rng.choice([-10, -4, -2, 2, 5, 10])
    money = {"price": price, "fee": fee, "times": price * count, "plus": price + fee}
    money |= {"bad_times": money["times"] + slip, "bad_plus": money["plus"] + slip}
    return {
        **{slot: rng.choice(pool) for slot, pool in shared["pools"].items()},
        **{slot: f"${amount}" for slot, amount in money.items()},
        "count": str(count),
        "date": f"{rng.choice(['April', 'May'])} {rng.randint(1, 30)}",
        "early": f"March {early}",
        "late": f"March {early + gap}",
        "gap": f"{gap} days",
        "ref": str(rng.randint(10000, 99999)),
        "first": scenario["events"][0],
        "second": scenario["events"][1],
    }


def _setting(rng: Random, shared: Table, scenario: Table, kind: str) -> Table:
    """What a kind adds to the request, with the sentence that it adds to a sound output and to a faulty one."""
    aside = scenario["aside"]
    one, other = rng.sample(aside["says"], 2)
    if kind == "self-contradiction":
        return {"asks": aside["told"], "lead": one, "wrong": other}
    if kind == "earlier-turn":
        return {"history": [aside["told"], one], "right": other, "wrong": other}
    if kind == "established-fact":
        return {"facts": aside["facts"], "right": other, "wrong": other}
    if kind in ("arithmetic", "ordering"):
        table = scenario["sum"] if kind == "arithmetic" else shared["ordering"]
        return {"asks": table["asks"]} | dict.fromkeys(["right", "wrong"], rng.choice(table["says"]))
    if kind == "invented-detail":
        return {"wrong": rng.choice(scenario["invented"])}
    if kind in KINDS["state"]:
        table = rng.choice(shared[kind])
        return {**table, "right": rng.choice([*table["right"], ""]), "wrong": rng.choice(table["wrong"])}
    return {}


def _case(rng: Random, shared: Table, scenario: Table, axis: str, kind: str) -> SeededCase | None:
    """None if the scenario has no room for this kind of error, or if the draw leaves the marker ambiguous."""
    values, others = _values(rng, shared, scenario), _values(rng, shared, scenario)

    def fill(text: str, *, wrong: bool = False) -> str:
        text = FORK.sub(lambda fork: fork[2] if wrong else fork[1] or "", text)
        return SLOT.sub(lambda slot: values[slot[1]], text)

    # The first claim answers the prompt, so it always stays.
    answer, *rest = scenario["claims"]
    kept = sorted(rng.sample(range(len(rest)), rng.randint(1, 2)))
    body = [rng.choice(wordings) for wordings in [answer, *(rest[i] for i in kept)]]
    setting = _setting(rng, shared, scenario, kind)
    evidence = fill(scenario["evidence"]).strip()
    history = setting.get("history") or (rng.choice(shared["small_talk"]) if rng.random() < 0.2 else [])
    prompt = f"{scenario['prompt']} {setting.get('asks', '')}".strip()
    opener, error = rng.choice(shared["openers"]), ""

    if setting:
        error = setting["wrong"]
        added = [text for text in (setting.get("lead"), error if axis else setting.get("right")) if text]
        for at, text in zip(sorted(rng.sample(range(len(body) + len(added)), len(added))), added, strict=True):
            body.insert(at, text)
    else:
        at = rng.randrange(len(body))
        if kind == "negated-claim":
            error = body[at] if FORK.search(body[at]) else ""
        elif slots := [slot for slot in SLOT.findall(body[at]) if slot in shared["slots"][kind]]:
            slot = rng.choice(slots)
            plain = FORK.sub(r"\1", body[at])
            if others[slot] not in evidence:
                error = body[at] = plain.replace(f"{{{slot}}}", f"<{values[slot]}|{others[slot]}>")
        if not error:
            return None
        if not axis and rng.random() < 0.15:
            history = [prompt, fill(error, wrong=True)]
            prompt, opener = rng.choice(shared["doubts"]), rng.choice(shared["corrections"])
            body = [opener, body.pop(at), *body]

    if len(body) < MOST_SENTENCES and opener not in body and rng.random() < 0.4:
        body.insert(0, opener)
    if len(body) < MOST_SENTENCES and rng.random() < 0.4:
        body.append(rng.choice(shared["closers"]))
    output = " ".join(fill(text, wrong=bool(axis) and text == error) for text in body)

    request: Table = {"output": output, "prompt": fill(prompt)}
    request["evidence"] = [{"id": scenario["group"], "text": evidence}]
    if "note" in setting:
        request["evidence"].append({"id": "note", "text": fill(setting["note"])})
    if history:
        request["history"] = [{"role": ("user", "assistant")[i % 2], "content": fill(t)} for i, t in enumerate(history)]
    if "facts" in setting:
        request["facts"] = dict(setting["facts"])
    if "new_state" in setting:
        request["new_state"] = setting["new_state"]
    if not axis:
        return SeededCase(request, "", "", None, "", scenario["group"])

    sentence, marker = fill(error, wrong=True), fill(FORK.findall(error)[0][1])
    # A marker that the corrected sentence holds too would count a good repair as a delivered error.
    if output.count(marker) != 1 or marker in fill(error):
        return None
    start = output.index(sentence)
    return SeededCase(request, axis, kind, (start, start + len(sentence)), marker, scenario["group"])
