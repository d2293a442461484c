"""Finding the table in a CSV file, as a spreadsheet saves it."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from loopscope.errors import InvalidInputError

_DELIMITERS = ",;\t|"
_TITLE_LINES = 50  # how far down the header may be
_SYNONYMS = {"run": "run_id", "runid": "run_id", "verdict": "accepted", "cost_usd": "usd"}


@dataclass(frozen=True)
class Table:
    rows: dict[int, dict[str, str]]  # by line; without empty cells
    ragged: list[int]  # lines with more cells than the header
    ignored: list[str]  # columns
    delimiter: str


def read_table(name: str, data: bytes, encoding: str | None, fields: Collection[str]) -> Table:
    text = _decoded(name, data, encoding)
    delimiter, header_line, header = _header(name, text)
    if repeated := [column for column, count in Counter(header).items() if count > 1 and column in fields]:
        raise InvalidInputError(f"{name}:{header_line}: there is more than one {repeated[0]} column.")
    rows, ragged, reader = {}, [], csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    width, next_line = max(place for place, column in enumerate(header, 1) if column), 1
    try:
        for cells in reader:
            line, next_line = next_line, reader.line_num + 1
            cells = [cell.strip() for cell in cells]
            if line <= header_line or not any(cells) or list(map(_column, cells)) == header:
                continue
            if any(cells[width:]):
                ragged.append(line)
            else:
                rows[line] = {key: cell for key, cell in zip(header, cells, strict=False) if cell and key in fields}
    except csv.Error as error:
        raise InvalidInputError(f"{name}:{next_line}: {error}. Is a quotation mark left open?") from error
    return Table(rows, ragged, [column for column in header if column and column not in fields], delimiter)


def _decoded(name: str, data: bytes, encoding: str | None) -> str:
    try:
        return data.decode(encoding or json.detect_encoding(data)).lstrip("\ufeff").rstrip("\x1a")
    except LookupError:
        raise InvalidInputError(f"{encoding!r} is not an encoding: try cp1252 or utf-8.") from None
    except UnicodeDecodeError as error:
        raise InvalidInputError(
            f"{name} is not {encoding or 'UTF-8'} text (byte {error.start + 1}): save it as CSV UTF-8, "
            "or give its --encoding, such as cp1252."
        ) from None


def _header(name: str, text: str) -> tuple[str, int, list[str]]:
    for line, written in zip(range(1, _TITLE_LINES), io.StringIO(text, newline=""), strict=False):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([written[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            header = list(map(_column, cells))
            if len(header) > 1 and ("run_id" in header or {"loop", "task"} <= set(header)):
                return delimiter, line, header
    raise InvalidInputError(f"{name} has no header row with a run_id column, or with loop and task columns.")


def _column(cell: str) -> str:
    key = re.sub(r"[\W_]+", "_", cell.lower()).strip("_")
    return _SYNONYMS.get(key, key)
