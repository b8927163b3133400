"""Finds what repair may not cut from a draft: its conditions, exceptions, warnings and advice."""

import asyncio
import re
import time
from bisect import bisect_left, bisect_right
from itertools import pairwise
from statistics import fmean

from dlos.calls.limits import default_timeout
from dlos.checking.checkers import deadline_for
from dlos.core.errors import SetupError
from dlos.exchange.exchange import Exchange
from dlos.features.enforce.repair.losses import Cautions
from dlos.inference.scheduler import Grant, Scheduler
from dlos.text.language import ENGLISH
from dlos_sdk.v1.analysis_pb2 import Analysis, Sentence
from dlos_sdk.v1.host_pb2 import Window
from dlos_sdk.v1.validate_pb2 import ValidateRequest

_WORD = re.compile(r"\S{1,40}")
_WINDOW_WORDS = 200
# A logit of the `caution` job. It is low, since cutting a warning does more harm than withholding an answer.
_MAY_BE_A_CAUTION = -2.0
_PHRASE_WORDS = 4


async def cautions_in(exchange: Exchange, request: ValidateRequest, analysis: Analysis | None = None) -> Cautions:
    """Those of the request's output. `analysis` is the output's, if it has been made."""
    checkers, caller, conversation = exchange.checkers, exchange.setting.caller, exchange.setting.conversation
    deadline = deadline_for(caller, exchange.rule_set, default_timeout(request, conversation))
    try:
        async with asyncio.timeout(deadline - time.monotonic()):
            if analysis is None:
                analysis = await asyncio.to_thread(checkers.analyser.read_output, request, conversation, deadline)
            grant = Grant(caller.tenant, exchange.rule_set.profile, deadline)
            return await find_cautions(checkers.scheduler, grant, request.output, analysis)
    except TimeoutError:
        return None


async def find_cautions(scheduler: Scheduler, grant: Grant, draft: str, analysis: Analysis) -> Cautions:
    """Their spans in `draft`, or None without the reader. A sentence that is not English counts as one."""
    unread = [(each.start, each.end) for each in analysis.sentences if each.language not in (ENGLISH, "")]
    words = list(_WORD.finditer(draft)) if len(unread) < len(analysis.sentences) else []
    starts = range(0, len(words), _WINDOW_WORDS)
    windows = [Window(words=[word[0] for word in words[n : n + _WINDOW_WORDS]], job="caution") for n in starts]
    try:
        readings = await scheduler.read(grant, [], windows) if windows else []
    except SetupError:
        return None
    logits = [word.score for each in readings for word in each.words]
    ends = [word.end() for word in words]

    def is_caution(sentence: Sentence) -> bool:
        """As a whole or in any phrase, since the reason for a warning reads like any other fact."""
        first, end = bisect_right(ends, sentence.start), min(bisect_left(ends, sentence.end) + 1, len(words))
        breaks = [first, *(n + 1 for n in range(first, end - 1) if words[n][0].endswith((",", ";", ":"))), end]
        phrases = [(first, end), *(pair for pair in pairwise(breaks) if pair[1] - pair[0] >= _PHRASE_WORDS)]
        has_words = any(map(str.isalpha, draft[sentence.start : sentence.end]))
        return has_words and any(a < b and fmean(logits[a:b]) >= _MAY_BE_A_CAUTION for a, b in phrases)

    return [(each.start, each.end) for each in analysis.sentences if is_caution(each)] + unread
