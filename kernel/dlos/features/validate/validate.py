"""Validate: judge one output. It counts as delivered if it passes."""

from dlos.calls.caller import Caller
from dlos.exchange.exchange import Exchange, Exchanges
from dlos.exchange.retries import answered_again
from dlos_sdk.v1.validate_pb2 import ValidateRequest, ValidateResponse


async def validate(exchanges: Exchanges, caller: Caller, request: ValidateRequest) -> ValidateResponse:
    async def work(exchange: Exchange) -> ValidateResponse:
        if first := await exchange.first_try():
            return answered_again(request, first)
        judged = await exchange.judge(request)
        await exchange.commit([judged], judged if judged.passed or exchange.rule_set.shadow else None)
        return judged.response

    return await exchanges.settle(caller, request, work)
