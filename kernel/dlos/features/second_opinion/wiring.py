"""Gives the kernel a reviser."""

from dlos.api.registry import App, Registry
from dlos.checking.checkers import Checked, Setting
from dlos.checking.masking import Masker
from dlos.features.second_opinion.revising import SecondOpinion
from dlos_sdk.v1.validate_pb2 import ValidateRequest


def register(registry: Registry) -> None:
    registry.on_start.append(_start)


async def _start(app: App) -> None:
    async def revise(setting: Setting, masker: Masker, request: ValidateRequest, checked: Checked) -> None:
        if setting.active.rule_set.second_opinion.enabled:
            await SecondOpinion(app.chat, setting, masker, request).revise(checked)

    app.kernel.exchanges.revisers.append(revise)
