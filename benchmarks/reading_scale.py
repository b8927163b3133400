"""How the readers' processor time and memory grow with a file. Each file is read in a process of its own.

python -m benchmarks.reading_scale [pdf csv xlsx html]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import xlsxwriter
from fpdf import FPDF

from dlos.features.knowledge.reading.formats import read_file

_HEADER = ("Product", "Code", "Price", "Discount", "Stock")
_PROSE = "Items of class {} can be returned within 30 days of delivery, provided that they are in their first box."


def _rows(count: int) -> Iterator[tuple[str, str, float, float, int]]:
    return ((f"Kettle {n}", f"K-{n:06}", n % 9973 + 0.99, n % 40 / 100, n % 500) for n in range(count))


def _pdf(path: Path, pages: int) -> None:
    """Half of each page is text, and half a table with lines."""
    document, rows = FPDF(), _rows(20 * pages)
    document.set_font("helvetica", size=10)
    for page in range(pages):
        document.add_page()
        document.text(10, 10, "Acme catalogue")
        document.text(100, 290, str(page + 1))
        for line in range(20):
            document.text(10, 25 + 5 * line, _PROSE.format(20 * page + line))
        for line, row in enumerate([_HEADER, *(next(rows) for _ in range(20))]):
            for column, cell in enumerate(row):
                document.rect(10 + 35 * column, 135 + 6 * line, 35, 6)
                document.text(11 + 35 * column, 139 + 6 * line, str(cell))
    document.output(str(path))


def _xlsx(path: Path, count: int) -> None:
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for column, code in ((2, "$#,##0.00"), (3, "0%")):
            sheet.set_column(column, column, None, book.add_format({"num_format": code}))
        for number, row in enumerate([_HEADER, *_rows(count)]):
            sheet.write_row(number, 0, row)


def _csv(path: Path, count: int) -> None:
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in [_HEADER, *_rows(count)]))


def _html(path: Path, count: int) -> None:
    path.write_text("<table>" + "".join("<tr><td>" + "<td>".join(map(str, row)) for row in [_HEADER, *_rows(count)]))


_FILES = {"pdf": (_pdf, 2000), "csv": (_csv, 200_000), "xlsx": (_xlsx, 200_000), "html": (_html, 50_000)}


def _measure(path: Path) -> None:
    """Prints the seconds, the megabytes above those that the imports took, and the passages."""
    before, began = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    passages = len(read_file(path.name, path.read_bytes()).chunks)
    print(time.process_time() - began, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1000, passages)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(_FILES))
    parser.add_argument("--read", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--write", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.read:
        return _measure(options.read)
    if options.write:
        return _FILES[Path(options.write[0]).suffix[1:]][0](Path(options.write[0]), int(options.write[1]))
    # A child starts with its parent's peak of memory, so this process writes no file itself.
    again = [sys.executable, "-m", "benchmarks.reading_scale"]
    with tempfile.TemporaryDirectory() as folder:
        for kind in options.kinds:
            found = []
            for size in (_FILES[kind][1] // 10, _FILES[kind][1]):
                subprocess.run([*again, "--write", path := Path(folder, f"a.{kind}"), str(size)], check=True)
                seconds, megabytes, passages = map(float, subprocess.check_output([*again, "--read", path]).split())
                found.append((seconds, megabytes))
                made = f"{size:,} {'pages' if kind == 'pdf' else 'rows'}, {path.stat().st_size / 1e6:.1f} MB"
                print(f"{kind}, {made}: {seconds:.1f} s, {megabytes:.0f} MB, {passages:,.0f} passages", flush=True)
            time_ratio, memory_ratio = (large / max(small, 0.1) for small, large in zip(*found, strict=True))
            print(f"{kind}, 10 times the size: {time_ratio:.1f} times the time, {memory_ratio:.1f} times the memory")
    return None


if __name__ == "__main__":
    main()
