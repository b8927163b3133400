"""Dates and times as callers give them."""

import re
from datetime import UTC, date, datetime, timedelta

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


def days_of(since: str, until: str) -> tuple[date, date]:
    """By default until today, and from the first of the last day's month."""
    last = _day("until", until) or datetime.now(UTC).date()
    first = _day("since", since) or last.replace(day=1)
    if first > last:
        raise BadRequestError("since", f"{first} is after the last day, {last}")
    return first, last


def _day(field: str, text: str) -> date | None:
    try:
        return date.fromisoformat(text.strip()) if text.strip() else None
    except ValueError:
        raise BadRequestError(field, "must be a date such as 2026-03-01") from None
