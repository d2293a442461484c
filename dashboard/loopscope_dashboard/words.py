"""Numbers and times as people read them. What is not known is a dash, never a zero."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from zoneinfo import ZoneInfo

from loopscope.money import format_usd

UNKNOWN = "–"


def usd(amount: float | Decimal | None) -> str:
    if amount is None:
        return UNKNOWN
    return format_usd(float(amount)) if amount < 10**7 else f"${compact(float(amount))}"


def compact(number: float | None) -> str:
    """Three significant digits from ten thousand up: 12.3k, 4.5M."""
    if number is None:
        return UNKNOWN
    if abs(number) < 10_000:
        return f"{number:,.0f}"
    rounded = float(f"{number:.3g}")
    size, unit = next(each for each in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")) if abs(rounded) >= each[0])
    return f"{rounded / size:g}{unit}"


def percent(share: float | None) -> str:
    """Nothing short of all reads as 100%, and nothing above none as 0%."""
    if share is None:
        return UNKNOWN
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.0995 or 0.99 < share < 1 else f"{share:.0%}"


def score(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def between(interval: Sequence[float | None] | None, write: Callable[[float | None], str]) -> str:
    if interval is None:
        return UNKNOWN
    low, high = interval
    return f"{write(low)} or more" if high is None else f"{write(low)} to {write(high)}"


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def lasting(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    for most, size, unit in ((90, 1, "s"), (5_400, 60, "min"), (172_800, 3_600, "h")):
        if seconds < most:
            return f"{seconds / size:.2g} {unit}"
    return f"{seconds / 86_400:,.0f} days"


def zone_of(name: str, minutes_east: int) -> tzinfo:
    """Browsers know names, such as Asia/Calcutta, that a slim server's zone database lacks."""
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return timezone(timedelta(minutes=minutes_east))


def moment(when: datetime | None, zone: tzinfo) -> str:
    if when is None:
        return UNKNOWN
    local = when.astimezone(zone)
    return f"{day(when, zone)}, {local:%H:%M}"


def day(when: datetime, zone: tzinfo) -> str:
    local = when.astimezone(zone)
    return f"{local:%b} {local.day}" + ("" if local.year == datetime.now(UTC).year else f" {local.year}")
