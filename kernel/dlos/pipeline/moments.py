"""Dates and times as callers give them."""

import re
from datetime import UTC, date, datetime, timedelta

from dlos.core.errors import BadRequestError
from dlos.store.database import in_utc

_DATE = re.compile(r"[0-9]{4}-?[0-9]{2}-?[0-9]{2}")


def moment_of(field: str, text: str, *, ends: bool = False) -> datetime | None:
    """In UTC unless it says otherwise. If it `ends` a stretch, this is the first moment after it."""
    if not (text := text.strip()):
        return None
    try:
        moment = in_utc(datetime.fromisoformat(text.upper()))
        return moment + ends * (timedelta(days=1) if _DATE.fullmatch(text) else timedelta(microseconds=1))
    except (ValueError, OverflowError):
        raise BadRequestError(field, "must be a date such as 2026-03-01, or a time such as 2026-03-01T09:30Z") from None


def days_of(since: str, until: str) -> tuple[date, date]:
    """By default, this month so far."""
    today = datetime.now(UTC).date()
    first, last = _day("since", since) or today.replace(day=1), _day("until", until) or today
    if first > last:
        raise BadRequestError("since", f"{first} is after the last day, {last}")
    return first, last


def _day(field: str, text: str) -> date | None:
    try:
        return date.fromisoformat(text.strip()) if text.strip() else None
    except ValueError:
        raise BadRequestError(field, "must be a date such as 2026-03-01") from None
