"""Finds what repair may not cut from a draft: its conditions, exceptions, warnings and advice."""

from dlos.inference.scheduler import Grant, Scheduler
from dlos.repair import cues
from dlos.repair.losses import Cautions
from dlos.repair.parts import parts_of
from dlos.text.language import CHINESE, ENGLISH, UNDETERMINED, language_of
from dlos_sdk.v1.analysis_pb2 import Analysis


async def find_cautions(scheduler: Scheduler, grant: Grant, draft: str, analysis: Analysis) -> Cautions:
    """Their spans in `draft`, or None if they cannot be told. `grant` has the tenant and the deadline."""
    if language_of(draft) not in (ENGLISH, CHINESE, UNDETERMINED):
        return None
    return [(part.start, part.end) for part in parts_of(draft) if cues.warns(part.text) or cues.instructs(part.text)]
