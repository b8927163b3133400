"""Each test here prepares one of the `inside_*.py` files, and runs it in a network namespace."""

import subprocess

from benchmarks.postgres import MISSING, PROGRAMS_VARIABLE, programs
from benchmarks.server import DLOS
from dlos.config import ModelSettings


def models(*arguments):
    command = [*DLOS, "models", *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_the_whole_system_works_across_an_air_gap(isolated, tmp_path):
    bundle, inside = tmp_path / "models.tar", tmp_path / "inside"
    checksum = models("export", bundle, "en", "zh", "meaning", "embedding").split()[0]
    try:
        isolated("inside_air_gap.py", inside, HOME=inside / "home", BUNDLE=bundle, CHECKSUM=checksum)
    finally:
        bundle.unlink()


def test_the_charts_pods_work(isolated, program, lacking, tmp_path):
    program("helm"), program("bwrap")
    postgres = programs() or lacking(MISSING)
    models("pull", "en", "meaning", "embedding")
    env = {"MODELS": ModelSettings().cache, PROGRAMS_VARIABLE: postgres}
    isolated("inside_chart.py", tmp_path / "inside", HOME=tmp_path, **env)
