"""What the files of `phonenumbers` say of it without its import, which is slow."""

import re
from importlib.util import find_spec
from pathlib import Path


def phonenumbers_version() -> str:
    """Two distributions install this package, so neither's name says which one's files are there."""
    found = re.search(r'^__version__ = "(.+)"', _entry().read_text("utf-8"), re.MULTILINE)
    return found[1] if found else ""


def regions() -> list[str]:
    return sorted(plan.stem[-2:] for plan in _entry().parent.glob("data/region_[A-Z][A-Z].py"))


def _entry() -> Path:
    if not (spec := find_spec("phonenumbers")) or not spec.origin:
        raise ModuleNotFoundError("No module named 'phonenumbers'")
    return Path(spec.origin)
