"""Dates and times as callers give them."""

import re
from datetime import UTC, datetime, timedelta

from dlos.core.errors import BadRequestError
from dlos.store.database import in_utc

_DATE = re.compile(r"[0-9]{4}-?[0-9]{2}-?[0-9]{2}")
_DAY, _LAST = timedelta(days=1), datetime.max.replace(tzinfo=UTC)


def time_of(field: str, text: str, *, ends: bool = False) -> datetime | None:
    """In UTC unless it says otherwise. If it `ends` a stretch, this is the first moment after it."""
    if not (text := text.strip()):
        return None
    try:
        moment = in_utc(datetime.fromisoformat(text.upper()))
        return moment + ends * min(_DAY if _DATE.fullmatch(text) else timedelta.resolution, _LAST - moment)
    except (ValueError, OverflowError):
        raise BadRequestError(field, "must be a date such as 2026-03-01, or a time such as 2026-03-01T09:30Z") from None
