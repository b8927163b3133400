"""Enforces a draft once all of it is there."""

import json
from collections.abc import Iterable, Mapping

from starlette.responses import Response

from dlos.api.gate import failure_of
from dlos.calls.caller import Caller
from dlos.features.enforce.run import order_of
from dlos.features.proxy.draft import Draft
from dlos.features.proxy.errors import UnreadableError, UpstreamError
from dlos.features.proxy.grounds import add_transcript
from dlos.features.proxy.protocols.base import MAX_CHOICES
from dlos.features.proxy.proxied import Proxied
from dlos.features.proxy.regeneration import Regeneration
from dlos.features.proxy.release import Release, Step
from dlos.features.proxy.verdicts import no_verdict, strictest, verdict_headers, verdict_of_run, with_gaps
from dlos_sdk.v1.run_pb2 import RunResponse
from dlos_sdk.v1.validate_pb2 import DECISION_BLOCK, ValidateRequest


async def enforced_answer(proxied: Proxied, caller: Caller, body: bytes, headers: Mapping[str, str]) -> Response:
    shadow = proxied.rule_set.shadow
    try:
        answer, drafts = proxied.read_answer(body)
        if len(drafts) > (1 if proxied.request.session_id else MAX_CHOICES) and not proxied.obstacle:
            raise UnreadableError("answered with more choices than were asked for")
    except UnreadableError as error:
        if not shadow:
            raise
        answer, verdicts = json.loads(body), [no_verdict(str(error), shadow=True)]
    else:
        releases = [proxied.release_of(draft) for draft in drafts]
        for release in releases:
            await (watch if shadow else enforce)(proxied, caller, release)
        answer = proxied.protocol.write_answer(answer, releases)
        verdicts = [release.verdict for release in releases] or [no_verdict("The upstream gave no choice.")]
    verdict = strictest(verdicts)
    gaps = [part for each in verdicts for part in each["unchecked"]]
    headers = {**headers, **verdict_headers(verdict | {"unchecked": gaps})}
    return Response(json.dumps(answer | {"dlos": verdict}), headers=headers, media_type="application/json")


async def enforce(proxied: Proxied, caller: Caller, release: Release, *, streamed: bool = False) -> Iterable[Step]:
    draft = release.draft
    draft.drop_doubtful_calls()
    again, request = Regeneration(proxied, draft), _request_for(proxied, draft)
    run = await _run(proxied, caller, request, draft, again)
    if run.final_output != draft.text or run.rewrite_count:
        # It may repeat the draft.
        release.shows_reasoning = release.shows_thinking = False
    is_blocked = run.decision == DECISION_BLOCK
    steps = list(release.block(run.final_output) if is_blocked else release.finish(run.final_output, again.draft))
    # A program that asked for JSON should learn that raising max_tokens would help.
    release.blocked &= draft.is_whole or not proxied.protocol.json_only
    release.account_for_extras(may_pass=not streamed)
    release.verdict = with_gaps(verdict_of_run(request, run, unchanged=not release.changed), release)
    await proxied.protocol.remember(release)
    return steps


async def watch(proxied: Proxied, caller: Caller, release: Release) -> None:
    """Shadow mode, where not even a failure of DLOS changes the answer."""
    release.as_it_came()
    release.account_for_extras(may_pass=True)
    release.verdict = no_verdict(proxied.obstacle, shadow=True)
    if proxied.obstacle:
        return
    try:
        request = _request_for(proxied, release.draft)
        run = await _run(proxied, caller, request, release.draft, None)
        release.verdict = with_gaps(verdict_of_run(request, run, unchanged=True), release)
        await proxied.protocol.remember(release)
    except Exception as error:
        cause = error if isinstance(error, UpstreamError) else failure_of(error, proxied.protocol.method)
        release.verdict = no_verdict(str(cause), shadow=True)


def _request_for(proxied: Proxied, draft: Draft) -> ValidateRequest:
    hosted = proxied.protocol.read_hosted(draft)
    if not (hosted.history or hosted.evidence or hosted.unseen):
        return proxied.request
    request = ValidateRequest()
    request.CopyFrom(proxied.request)
    add_transcript(request, hosted, proxied.rule_set.proxy)
    return request


async def _run(
    proxied: Proxied, caller: Caller, request: ValidateRequest, draft: Draft, again: Regeneration | None
) -> RunResponse:
    order = order_of(request)
    order.output = draft.text
    order.tool_calls.extend(draft.calls)
    json_only = proxied.protocol.json_only and not any(block.is_refusal for block in draft.blocks)
    return await proxied.runner.run(caller, order, json_only=json_only, regenerate=again)
