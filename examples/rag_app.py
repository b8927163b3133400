"""The app of docs/guide.md, with its guard. Run it with the address of `dlos serve`."""

import sys

from dlos_sdk import Client, Decision


def retrieve(question: str) -> dict[str, str]:
    """Your search goes here."""
    return {"returns-policy": "Unused items can be returned within 30 days of delivery."}


def generate(question: str, passages: dict[str, str]) -> str:
    """Your model goes here. This one gets the number of days wrong."""
    return "Unused items can be returned within 60 days of delivery."


def answer(dlos: Client, question: str) -> str:
    passages = retrieve(question)
    draft = generate(question, passages)
    run = dlos.run(draft, prompt=question, evidence=passages, require_evidence=True)
    verdict = run.attempts[0].validation
    print(Decision.Name(verdict.decision), *(finding.message for finding in verdict.findings), file=sys.stderr)
    return run.final_output


with Client(sys.argv[1], timeout=30) as client:
    print(answer(client, "How long do I have to send something back?"))
