"""How many claims a second opinion would send to an LLM, and how many of the reader's mistakes lie among them.

python -m benchmarks.unsure CASES

No LLM is asked. A mistake lies among them if a right verdict on those claims would mend the decision.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from google.protobuf.json_format import ParseDict

from benchmarks.server import Server
from dlos.core.rule_set import SecondOpinionRules
from dlos_sdk import Decision, ValidateRequest
from training.labelled import read_lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="labelled cases, with the `spans` of their errors")
    band, counts = SecondOpinionRules(), Counter[str]()
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        for case in read_lines(parser.parse_args().cases):
            response = server.client.validate(ParseDict(case["request"], ValidateRequest()), timeout=300)
            sent = [
                each for each in response.claims if each.evidence and band.least_risk <= each.risk <= band.most_risk
            ]
            counts.update({"answers": 1, "answers sent": bool(sent)})
            counts.update({"claims": len(response.claims), "claims sent": len(sent)})
            if response.decision != Decision.DECISION_PASS and case["label"] == "ok":
                is_among = all(any(c.start <= f.start < c.end for c in sent) for f in response.findings)
                counts.update({"false alarms": 1, "false alarms sent": is_among})
            elif response.decision == Decision.DECISION_PASS and case["label"] == "bad":
                is_among = any(c.start < span["end"] and span["start"] < c.end for c in sent for span in case["spans"])
                counts.update({"misses": 1, "misses sent": is_among})
    for name in ("answers", "claims", "false alarms", "misses"):
        print(f"{name}: {counts[f'{name} sent']} of {counts[name]}")


if __name__ == "__main__":
    main()
