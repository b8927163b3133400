"""What an auditor asks of the log: search it, read and check the trail, erase a conversation. It needs no checker."""

import re
from dataclasses import dataclass, field, replace
from typing import Self

import sqlalchemy as sa
import structlog

from dlos.calls.caller import Caller
from dlos.calls.limits import LARGEST_PAGE, at_most
from dlos.config import Config
from dlos.core.errors import BadRequestError
from dlos.core.schema import suggestion
from dlos.features.audit.dates import time_of
from dlos.features.audit.erasure import erase_conversation, erase_decision
from dlos.features.audit.verification import verify
from dlos.store.audit import read_entries
from dlos.store.database import Database
from dlos.store.decisions import DecisionLog
from dlos.store.rule_sets import pointers
from dlos.store.search import Search, find
from dlos.store.vault import open_vault
from dlos_sdk.v1.audit_pb2 import ListAuditRequest, ListAuditResponse, VerifyAuditRequest, VerifyAuditResponse
from dlos_sdk.v1.conversation_pb2 import EraseConversationRequest, EraseConversationResponse
from dlos_sdk.v1.decision_pb2 import (
    GetDecisionRequest,
    GetDecisionResponse,
    ListDecisionsRequest,
    ListDecisionsResponse,
)
from dlos_sdk.v1.validate_pb2 import Decision

_USUAL_PAGE = 100
_CHARACTERS = {"text": 200, "session_id": 256, "rule_id": 256, "key_id": 64, "after": 64, "rule_set": 256}

log = structlog.get_logger()


@dataclass(frozen=True)
class Auditor:
    database: Database
    default_rule_set: str
    masking_key: str | None = field(default=None, repr=False)

    @classmethod
    def of(cls, config: Config, database: Database) -> Self:
        return cls(database, config.default_rule_set, config.masking_key)

    async def decision(self, caller: Caller, order: GetDecisionRequest) -> GetDecisionResponse:
        return await DecisionLog(self.database).with_feedback(caller.tenant, order.request_id, caller.pins)

    async def search(self, caller: Caller, order: ListDecisionsRequest) -> ListDecisionsResponse:
        search = self._search(caller, order)
        if value := order.text.strip():
            placeholder = (await open_vault(self.database, self.masking_key)).placeholder(caller.tenant, value)
            search = replace(search, placeholder=placeholder if placeholder.strip("*") else "")

        def read(connection: sa.Connection) -> ListDecisionsResponse:
            page = find(connection, search, order.limit or _USUAL_PAGE, order.after)
            # A misspelt name must not pass for an empty log.
            if not page and order.rule_set:
                known = pointers(connection, [caller.tenant])[caller.tenant]
                if order.rule_set not in known:
                    cause = f"there is no rule set {order.rule_set!r}; {suggestion(order.rule_set, known)}"
                    raise BadRequestError("rule_set", cause)
            return ListDecisionsResponse(decisions=page)

        return await self.database.read(read)

    async def trail(self, caller: Caller, order: ListAuditRequest) -> ListAuditResponse:
        at_most("limit", order.limit, LARGEST_PAGE, "items")
        place = caller.tenant, min(order.after, 2**63 - 1), order.limit or _USUAL_PAGE
        return ListAuditResponse(entries=await self.database.read(lambda c: read_entries(c, *place)))

    async def verify(self, caller: Caller, order: VerifyAuditRequest) -> VerifyAuditResponse:
        if not re.fullmatch("([0-9a-f]{64})?", expect := order.expect.strip().lower()):
            raise BadRequestError("expect", "must be the head of an earlier check: 64 hexadecimal digits")
        return await self.database.read(lambda connection: verify(connection, caller.tenant, expect))

    async def erase(self, caller: Caller, order: EraseConversationRequest) -> EraseConversationResponse:
        if bool(order.session_id) == bool(order.request_id):
            raise BadRequestError("session_id", "give either this or request_id")
        erase = erase_conversation if order.session_id else erase_decision
        report = await erase(self.database, caller.tenant, order.session_id or order.request_id, caller.actor)
        log.info("conversation erased", tenant=caller.tenant, decisions=report.decisions, by=caller.actor)
        return report

    def _search(self, caller: Caller, order: ListDecisionsRequest) -> Search:
        at_most("limit", order.limit, LARGEST_PAGE, "items")
        for name, limit in _CHARACTERS.items():
            at_most(name, len(getattr(order, name)), limit, "characters")
        if order.all_rule_sets and order.rule_set:
            raise BadRequestError("rule_set", "must be empty with all_rule_sets")
        if order.decision not in Decision.values():
            raise BadRequestError("decision", f"must be one of {', '.join(Decision.keys()[1:])}")
        since, before = time_of("since", order.since), time_of("until", order.until, ends=True)
        if since and before and since >= before:
            raise BadRequestError("since", "is after until")
        return Search(
            caller.tenant,
            caller.pins if order.all_rule_sets else [caller.rule_set(order.rule_set, self.default_rule_set)],
            order.decision,
            order.session_id,
            order.rule_id,
            order.key_id,
            order.text,
            since,
            before,
        )
