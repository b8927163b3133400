"""An agent's recorded runs as turns to judge, and copies of them with one wrong value."""

import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

Message = dict[str, Any]

_KINDS = {
    "price": re.compile(r"(?<=\$)\d[\d,]*(?<!,)(?:\.\d\d)?"),
    "time": re.compile(r"\b\d\d?:\d\d(?: [AP]M)?"),
    "id": re.compile(r"\b(?=[A-Z]*\d)(?=\d*[A-Z])[A-Z0-9]{6}\b"),
}


@dataclass(frozen=True)
class Turn:
    place: str
    history: list[Message]
    message: Message
    seeded: str = ""
    """The kind of its wrong value, and where that came from."""
    span: tuple[int, int] = (0, 0)


def read_turns(path: Path, part: str) -> list[Turn]:
    """Every second task is for `tuning`, and the others are `held-out`."""
    runs = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    tuning = sorted({run["task"] for run in runs})[::2]
    return [
        Turn(f"{number}:{index}", run["messages"][:index], message)
        for number, run in enumerate(runs)
        if part == "all" or (run["task"] in tuning) == (part == "tuning")
        for index, message in enumerate(run["messages"])
        if message["role"] == "assistant"
    ]


def seeded(turn: Turn) -> Iterator[Turn]:
    """For each kind of value in it: one that is made up, and one that another record of the results has."""
    text = turn.message.get("content") or ""
    results = [message["content"] for message in turn.history if message["role"] == "tool"]
    for kind, pattern in _KINDS.items():
        for origin in ("made up", "neighbour") if results and pattern.search(text) else ():
            chance = random.Random(f"{turn.place} {kind} {origin}")
            found = chance.choice(list(pattern.finditer(text)))
            wrong = (
                _made_up(kind, found[0], chance) if origin == "made up" else _neighbour(kind, found[0], results, chance)
            )
            if wrong:
                message = turn.message | {"content": text[: found.start()] + wrong + text[found.end() :]}
                yield replace(
                    turn, message=message, seeded=f"{kind}, {origin}", span=(found.start(), found.start() + len(wrong))
                )


def _made_up(kind: str, right: str, chance: random.Random) -> str:
    if kind == "price":
        amount = float(right.replace(",", ""))
        sign = chance.choice((-1, 1) if amount > 9 else (1,))
        return f"{amount + sign * max(2, amount * chance.uniform(0.05, 0.4)):,.0f}"
    if kind == "time":
        return _spelled((_minutes(right) + chance.choice((-180, -120, -60, -30, 30, 60, 120, 180))) % 1440, right)
    place = chance.choice([n for n, character in enumerate(right) if character.isdigit()])
    return right[:place] + chance.choice([d for d in "0123456789" if d != right[place]]) + right[place + 1 :]


def _neighbour(kind: str, right: str, results: list[str], chance: random.Random) -> str | None:
    """Another value under the same key, in the last result that has the right one."""
    written = "{:02}:{:02}:00".format(*divmod(_minutes(right), 60)) if kind == "time" else right.replace(",", "")
    for result in reversed(results):
        keyed = re.search(rf'("\w+": "?){re.escape(written)}\b', result)
        others = sorted(set(re.findall(rf"{re.escape(keyed[1])}([\w:]+)", result)) - {written}) if keyed else []
        if kind == "price":
            # Seats and prices have the same keys.
            others = [other for other in others if other.isdecimal() and int(other) > 20]
        if others:
            other = chance.choice(others)
            return _spelled(_minutes(other[:5]), right) if kind == "time" else other
    return None


def _minutes(time: str) -> int:
    hour, minute = map(int, time[:5].strip().split(":"))
    return 60 * (hour % 12 + 12 * time.endswith("PM") if time.endswith("M") else hour) + minute


def _spelled(minutes: int, like: str) -> str:
    hour, minute = divmod(minutes, 60)
    return f"{hour % 12 or 12:02}:{minute:02} {'AP'[hour >= 12]}M" if like.endswith("M") else f"{hour:02}:{minute:02}"
