"""Print a part of the corpus as labelled cases for `dlos eval`: each answer wholly right, and with one place wrong."""

import argparse
import json
from collections.abc import Iterator
from typing import Any

from google.protobuf.json_format import MessageToDict

from training.reader import variants
from training.reader.examples import Allowed


def cases_in(part: str, language: str = "") -> Iterator[dict[str, Any]]:
    for source in variants.sources_in(part, language):
        for number, example in enumerate(variants.twins(source)):
            wrong = [stretch for stretch in example.stretches if not stretch.allowed & Allowed.SOUND]
            yield {
                "id": f"{source.name}-{number}",
                "group": source.name,
                "label": "bad" if wrong else "ok",
                "spans": [{"start": wrong[0].start, "end": wrong[-1].end}] if wrong else [],
                "request": MessageToDict(example.request, preserving_proto_field_name=True),
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=[variants.DEVELOPMENT, variants.TEST])
    parser.add_argument("--language", choices=variants.LANGUAGES, default="", help="default: English")
    options = parser.parse_args()
    for case in cases_in(options.part, options.language):
        print(json.dumps(case, ensure_ascii=False))


if __name__ == "__main__":
    main()
