"""Finds what repair may not cut from a draft: its conditions, exceptions, warnings and advice."""

import re
from itertools import groupby

from dlos.core.errors import SetupError
from dlos.inference.scheduler import Grant, Scheduler
from dlos.repair.losses import Cautions
from dlos.text.language import ENGLISH
from dlos_sdk.v1.analysis_pb2 import Analysis
from dlos_sdk.v1.host_pb2 import Window

_WORD = re.compile(r"\S{1,40}")
_WINDOW_WORDS = 200
# Cutting a warning does more harm than withholding an answer.
_MAY_BE_A_CAUTION = 0.3
_LEAST_WORDS = 2


async def find_cautions(scheduler: Scheduler, grant: Grant, draft: str, analysis: Analysis) -> Cautions:
    """Their spans in `draft`, or None without the reader. A sentence that is not English counts as one."""
    unread = [(each.start, each.end) for each in analysis.sentences if each.language not in (ENGLISH, "")]
    words = list(_WORD.finditer(draft)) if len(unread) < len(analysis.sentences) else []
    starts = range(0, len(words), _WINDOW_WORDS)
    windows = [Window(words=[word[0] for word in words[start : start + _WINDOW_WORDS]]) for start in starts]
    try:
        readings = await scheduler.read(grant, [], windows) if windows else []
    except SetupError:
        return None
    read = (word for reading in readings for word in reading.words)
    marked = zip(words, (word.caution >= _MAY_BE_A_CAUTION for word in read), strict=True)
    runs = ([word for word, _ in run] for is_caution, run in groupby(marked, key=lambda pair: pair[1]) if is_caution)
    return [(run[0].start(), run[-1].end()) for run in runs if len(run) >= _LEAST_WORDS] + unread
