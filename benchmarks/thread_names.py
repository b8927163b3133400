"""Runs `dlos`, and notes each Python thread's id and name in a file, since the system does not know the names.

python -P benchmarks/thread_names.py FILE ARGUMENT…
"""

import runpy
import sys
import threading
from functools import partial
from pathlib import Path


def note_thread(file: Path, *_: object) -> None:
    sys.setprofile(None)
    with file.open("a") as lines:
        lines.write(f"{threading.get_native_id()} {threading.current_thread().name}\n")


if __name__ == "__main__":
    threading.setprofile(partial(note_thread, Path(sys.argv.pop(1))))
    runpy.run_module("dlos", run_name="__main__")
