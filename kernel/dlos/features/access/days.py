"""The days that a report on usage covers."""

from datetime import UTC, date, datetime

from dlos.core.errors import BadRequestError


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
