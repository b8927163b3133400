"""Has the built int8 reader judge examples, as the facts checker would, with no server."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dlos.config import ModelSettings
from dlos.inference.catalog import PINNED
from dlos.inference.export import export
from dlos_facts.framing import ENGLISH
from dlos_facts.judgement import Judgement, judgements_of
from training.local_host import LocalHost
from training.reader.diet import MENUS
from training.reader.examples import Example
from training.reader.framed import frames_of


class Examiner:
    def __init__(self, role: str, answers: Path, weights: Path | None = None) -> None:
        """`answers` keeps what the reader said. Without `weights` it is the shipped one."""
        model = replace(PINNED[role], adapter=weights) if weights else PINNED[role]
        folder = ModelSettings().cache / model.version
        export(model, folder, offline=False)
        self._host = LocalHost("fast", answers, ModelSettings.model_validate({role: folder}))
        self._language = MENUS[role].languages[0] or ENGLISH

    def judgements(self, example: Example) -> list[Judgement]:
        frames = frames_of(example.request, self._language)
        readings = self._host.read([frame.window for frame in frames])
        return [judgement for pair in zip(frames, readings, strict=True) for judgement in judgements_of(*pair)]


def worst(judgements: Sequence[Judgement]) -> float:
    return max((judgement.logit for judgement in judgements), default=-20.0)
