"""What a shadow version would have decided. Every function is a step of the caller's transaction."""

import sqlalchemy as sa

from dlos.store.audit import Event
from dlos.store.rule_sets import Shelf
from dlos.store.tables import rule_set_heads as heads
from dlos.store.tables import shadow_decisions as shadows
from dlos_sdk.v1.versions_pb2 import Flips

MOST_FLIPS_SHOWN = 50


def set_shadow(connection: sa.Connection, shelf: Shelf, version: str | None) -> None:
    if shelf.head(connection).shadow_version != version:
        connection.execute(heads.update().filter_by(**shelf.key).values(shadow_version=version))
        connection.execute(shadows.delete().filter_by(**shelf.key))
        shelf.note(connection, Event.SHADOWED, version or "")


def add_shadow_decision(
    connection: sa.Connection, shelf: Shelf, version: str, request_id: str, given: int, shadowed: int
) -> None:
    row = {"version": version, "request_id": request_id, "given": given, "shadowed": shadowed}
    connection.execute(shadows.insert().values(shelf.key | row))


def shadow_flips(connection: sa.Connection, shelf: Shelf, version: str) -> Flips:
    own = shadows.select().filter_by(**shelf.key, version=version)
    stricter, softer = own.where(shadows.c.shadowed > shadows.c.given), own.where(shadows.c.shadowed < shadows.c.given)
    flips = Flips()
    flips.compared, flips.stricter, flips.softer = (
        connection.execute(sa.select(sa.func.count()).select_from(query.subquery())).scalar_one()
        for query in (own, stricter, softer)
    )
    for query in (stricter, softer):
        for row in connection.execute(query.limit(MOST_FLIPS_SHOWN)):
            flips.examples.add(request_id=row.request_id, before=row.given, after=row.shadowed)
    return flips
