"""A PIVOT that does not list its values parses as several statements, of which DuckDB gives no tree."""

import re
from dataclasses import dataclass

import duckdb

_WORD = re.compile(rb"\w+|.", re.DOTALL)
_AFTER_THE_COLUMNS = {b"using", b"group", b"order", b"limit", b"offset", b")", b";", b""}


@dataclass
class _Bracket:
    pivot: bool = False  # a PIVOT has begun in it
    columns: bool = False  # and so has its ON clause
    listed: bool = False  # the column at hand has an IN


def with_listed_values(sql: str) -> str:
    """The query with `in (0)` after each such column. It is only for the guard, and reads and calls the same things."""
    if "pivot" not in sql.lower():
        return sql
    text = sql.encode()
    starts = [start for start, kind in duckdb.tokenize(sql) if kind != duckdb.token_type.comment]
    words = [(start, found[0].lower()) for start in starts if (found := _WORD.match(text, start))]
    brackets, cuts = [_Bracket()], [0]
    for start, word in [*words, (len(text), b"")]:
        here = brackets[-1]
        if here.columns and (word == b"," or word in _AFTER_THE_COLUMNS):
            if not here.listed:
                cuts.append(start)
            brackets[-1] = _Bracket(columns=word == b",")
        elif word in (b"pivot", b"pivot_wider"):
            here.pivot = True
        elif word == b"select":  # so the ON of a later join is not taken for the pivot's
            here.pivot = False
        elif word == b"on" and here.pivot:
            here.columns = True
        elif word == b"in":
            here.listed = here.columns
        if word in (b"(", b"[", b"{"):
            brackets.append(_Bracket())
        elif word in (b")", b"]", b"}") and len(brackets) > 1:
            brackets.pop()
    return b"\nin (0) ".join(text[start:end] for start, end in zip(cuts, [*cuts[1:], None], strict=True)).decode()
