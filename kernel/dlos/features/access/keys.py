"""Make, list and revoke a tenant's keys, and report their usage."""

from dataclasses import dataclass
from typing import Self

import structlog

from dlos.calls.caller import DEFAULT_TENANT, Caller
from dlos.calls.key_ring import KEY_FORM, KeyRing, hash_of, new_secret
from dlos.calls.limits import at_most
from dlos.config import Config
from dlos.core.errors import BadRequestError
from dlos.core.schema import checked_name
from dlos.features.access.days import days_of
from dlos.store.database import Database
from dlos.store.keys import add_key, read_keys, read_usage, revoke_key
from dlos.store.rule_sets import pointers
from dlos_sdk.v1 import access_pb2 as pb

USUAL_RATE = 6000
_MOST_PINS, _MOST_NAME = 64, 200

log = structlog.get_logger()


@dataclass(frozen=True)
class Keys:
    database: Database
    ring: KeyRing

    @classmethod
    def of(cls, _: Config, database: Database) -> Self:
        """For a command, which serves no calls."""
        return cls(database, KeyRing(database))

    async def create(self, caller: Caller, order: pb.CreateKeyRequest) -> pb.CreateKeyResponse:
        _check(order)
        key_id, secret = new_secret()
        key = pb.Key(
            id=key_id,
            name=order.name.strip(),
            tenant=caller.tenant,
            scopes=sorted(set(order.scopes)),
            rule_sets=dict.fromkeys(order.rule_sets),
            rate_per_minute=order.rate_per_minute or USUAL_RATE,
        )
        key.created_at.GetCurrentTime()
        await self.database.transact(lambda connection: add_key(connection, key, hash_of(secret), caller.actor))
        await self.ring.refresh()
        known = (await self.database.read(lambda connection: pointers(connection, [DEFAULT_TENANT])))[DEFAULT_TENANT]
        # No error, since its file may be about to come.
        for name in (name for name in key.rule_sets if known and name not in known):
            log.warning("the key is pinned to a rule set that does not exist", rule_set=name, key=key.id)
        log.info("key created", tenant=key.tenant, key=key.id, by=caller.actor)
        return pb.CreateKeyResponse(key=key, secret=secret)

    async def list(self, caller: Caller, _: pb.ListKeysRequest) -> pb.ListKeysResponse:
        keys = await self.database.read(lambda connection: read_keys(connection, tenant=caller.tenant))
        return pb.ListKeysResponse(keys=sorted(keys.values(), key=lambda key: key.created_at.ToNanoseconds()))

    async def revoke(self, caller: Caller, order: pb.RevokeKeyRequest) -> pb.RevokeKeyResponse:
        """A key that has leaked is often all that one has, so the key itself names it too."""
        key_id = order.id.split("_")[1] if KEY_FORM.fullmatch(order.id.strip()) else order.id.strip().lower()
        key = await self.database.transact(lambda c: revoke_key(c, caller.tenant, key_id, caller.actor))
        await self.ring.refresh()
        log.info("key revoked", tenant=key.tenant, key=key.id, by=caller.actor)
        return pb.RevokeKeyResponse(key=key)

    async def usage(self, caller: Caller, order: pb.GetUsageRequest) -> pb.GetUsageResponse:
        days = days_of(order.since, order.until)
        await self.ring.save_counts()
        return pb.GetUsageResponse(usage=await self.database.read(lambda c: read_usage(c, caller.tenant, *days)))


def _check(order: pb.CreateKeyRequest) -> None:
    at_most("name", len(order.name), _MOST_NAME, "characters")
    at_most("rule_sets", len(order.rule_sets), _MOST_PINS, "items")
    if not order.name.strip():
        raise BadRequestError("name", "is required: say what the key is for")
    if not order.scopes or not set(order.scopes) <= set(pb.Scope.values()[1:]):
        raise BadRequestError("scopes", f"must be one or more of {', '.join(pb.Scope.keys()[1:])}")
    for index, name in enumerate(order.rule_sets):
        try:
            checked_name(name)
        except ValueError as error:
            raise BadRequestError(f"rule_sets[{index}]", str(error)) from None
