"""STAR's dialogues through a real server: false alarms under `default`, and turns that are moved to a wrong state.

python -m benchmarks.star star_dialogues.jsonl star_flows.json
"""

import argparse
import json
import random
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomli_w
from rich.progress import track

from benchmarks.server import Server
from benchmarks.state_accuracy import is_flagged
from training.labelled import Line, read_lines

# The three with the most dialogues among those that book something.
TASKS = ("party_plan", "ride_book", "apartment_schedule")
# What an assistant may say at any step.
ANYWHERE = re.compile("hello|bye|anything_else|out_of_scope")
BLANK = re.compile(r"\{(\w+):\w\}")


def steps_of(flow: Line) -> dict[str, str]:
    """Each step's scripted reply, with each blank's name in its place. The other entries label the graph's branches."""
    replies = {act: BLANK.sub(lambda blank: blank[1].replace("_", " "), text) for act, text in flow["replies"].items()}
    return {act: reply for act, reply in replies.items() if len(reply.split()) > 2 and not ANYWHERE.search(act)}


def rule_set_of(flow: Line) -> dict[str, Any]:
    """A state for each step. It expects its own reply, and forbids those of the other steps."""
    steps = steps_of(flow)
    states = {
        act: {"next": list(steps), "expects": [reply], "forbids": [other for other in steps.values() if other != reply]}
        for act, reply in steps.items()
    }
    return {"flow": {"initial": next(iter(steps)), "states": states}}


def turns_of(dialogues: list[Line]) -> Iterator[tuple[Line, list[Line]]]:
    """Each assistant turn, with its history."""
    for dialogue in dialogues:
        messages = [{"role": message["role"], "content": message["content"]} for message in dialogue["messages"]]
        for index, message in enumerate(dialogue["messages"]):
            if message["role"] == "assistant":
                yield message, messages[:index]


def under_default(server: Server, dialogues: list[Line]) -> None:
    turns = list(turns_of(dialogues))
    checkers: Counter[str] = Counter()
    flagged = 0
    for turn, history in track(turns, "default", transient=True):
        if is_flagged(response := server.client.validate(turn["content"], history=history)):
            flagged += 1
            checkers.update({finding.checker for finding in response.findings})
    print(f"default: flagged {flagged} of {len(turns):,} turns ({flagged / len(turns):.1%}); by {dict(checkers)}")


def in_states(server: Server, task: str, flow: Line, dialogues: list[Line]) -> None:
    """A first `new_state` is no move, so a wrong state can only show in what the turn says."""
    steps, choose = steps_of(flow), random.Random(0).choice
    turns = [(turn, history) for turn, history in turns_of(dialogues) if turn.get("act") in steps]
    true = moved = 0
    for turn, history in track(turns, task, transient=True):
        wrong = choose([act for act, reply in steps.items() if reply != steps[turn["act"]]])
        in_own, in_wrong = (
            server.client.validate(turn["content"], history=history, rule_set=task, new_state=state)
            for state in (turn["act"], wrong)
        )
        true += is_flagged(in_own)
        moved += is_flagged(in_wrong) and any(finding.checker == "state" for finding in in_wrong.findings)
    print(f"{task}: of {len(turns)} turns, caught {moved} when moved, and flagged {true} in place")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dialogues", type=Path)
    parser.add_argument("flows", type=Path)
    parser.add_argument("--limit", type=int, help="only the first N dialogues, of all and of each task")
    options = parser.parse_args()
    dialogues, flows = read_lines(options.dialogues), json.loads(options.flows.read_bytes())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for task in TASKS:
            (folder / f"{task}.toml").write_text(tomli_w.dumps(rule_set_of(flows[task])), "utf-8")
        with Server(folder, rules=[folder / f"{task}.toml" for task in TASKS]) as server:
            for task in TASKS:
                in_states(server, task, flows[task], [d for d in dialogues if d["task"] == task][: options.limit])
            under_default(server, dialogues[: options.limit])


if __name__ == "__main__":
    main()
