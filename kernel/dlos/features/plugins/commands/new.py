"""`dlos plugin new`: an installable package with a working checker."""

import re
from argparse import Namespace
from pathlib import Path
from string import Template

from dlos.config import Config
from dlos.core.errors import SetupError
from dlos.supervisor.discovery import Sources

_TEMPLATES = Path(__file__).with_name("template")
# What a rule set, a package and a module can all be named after.
_NAME = re.compile("[a-z](?:[a-z0-9_-]{0,38}[a-z0-9])?")


async def run(options: Namespace, config: Config) -> int:
    name = options.name
    if not _NAME.fullmatch(name):
        raise SetupError(
            f"{name!r} cannot name a plugin: use up to 40 of a-z, 0-9, - and _, from a letter to a letter or digit"
        )
    if source := Sources(config.plugins).describe(name):
        raise SetupError(f"there is already a plugin named {name}, from the {source}")
    module = f"dlos_plugin_{name.replace('-', '_')}"
    _write(name, module)
    print(f"The checker is in ./{name}/{module}/__init__.py. Next:\n")
    print(f"  pip install -e ./{name}\n  dlos plugin test {name}\n  dlos rules check {name}/rules.toml")
    return 0


def _write(name: str, module: str) -> None:
    folder = Path(name)
    values = {"name": name, "module": module, "package": module.replace("_", "-")}
    places = {"checker.py": f"{module}/__init__.py", "test_checker.py": "tests/test_checker.py"}
    try:
        if folder.exists() and any(folder.iterdir()):
            raise SetupError(f"./{name} is not empty")
        for template in _TEMPLATES.glob("*.in"):
            path = folder / places.get(template.stem, template.stem)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(Template(template.read_text("utf-8")).substitute(values), "utf-8")
    except OSError as error:
        raise SetupError(f"{error.filename}: {error.strerror}") from None
