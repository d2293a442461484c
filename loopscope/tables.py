"""Rows as JSON and as CSV."""

import csv
import io
import json
import math
from collections.abc import Iterable, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

Row = Sequence[Any]

# What makes a spreadsheet read a cell as a formula: https://owasp.org/www-community/attacks/CSV_Injection
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")


def json_value(value: object) -> Any:
    """Numbers stay numbers, a length of time is seconds, bytes are hex, and NaN and the infinities are null."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, dict):
        return {str(json_value(key)): json_value(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [json_value(each) for each in value]
    return value.hex() if isinstance(value, bytes) else str(value)


def csv_text(rows: Iterable[Row]) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front. Decimals keep every digit."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, Decimal):
        digits = f"{value:f}"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    plain = json_value(value)
    if isinstance(plain, str):
        return "'" + plain if plain.lstrip(" ").startswith(_FORMULA_STARTS) else plain
    return json.dumps(plain, ensure_ascii=False) if isinstance(plain, bool | list | dict) else plain
