"""How far a run had gone at each iteration where history might have stopped it.

Every column only rises, so the first iteration past a limit is found by bisection.
"""

from array import array
from bisect import bisect_right
from typing import NamedTuple

CERTAIN = 2**32 - 1  # the pressure of a threshold that the user chose, and the limit that nothing passes
FULL_PRESSURE = 100
_EXACT_ITERATIONS = 100  # later marks are 3% apart, which bounds a trail
_SPACING = 1.03


class Mark(NamedTuple):
    """Declared waits count towards none of the measures."""

    iteration: int = 0
    pressure: int = 0  # the nearest that any rule has come to its threshold, in percent
    turns: int = 0
    tokens: int = 0
    growth: int = 0  # of the context since the first iteration, at its largest


ITERATION, PRESSURE, TURNS, TOKENS, GROWTH = range(_WIDTH := len(Mark._fields))


class TrailWriter:
    def __init__(self) -> None:
        self._marks = array("I")
        self._held: tuple[int, ...] = ()  # the latest mark at which the run could be stopped, if it is not stored
        self._last: tuple[int, ...] = ()
        self._stoppable = False

    def add(self, mark: tuple[int, ...], stoppable: bool) -> None:
        if self._stoppable:
            last, marks = self._last, self._marks
            if (
                last[ITERATION] <= _EXACT_ITERATIONS
                or not marks
                or last[ITERATION] >= marks[ITERATION - _WIDTH] * _SPACING
                or last[PRESSURE] >= FULL_PRESSURE > marks[PRESSURE - _WIDTH]
            ):
                marks.extend(last)
                self._held = ()
            else:
                self._held = last
        self._last, self._stoppable = mark, stoppable

    def to_bytes(self) -> bytes:
        return (self._marks + array("I", self._held + self._last)).tobytes()


class Trail:
    """The marks before the run's last iteration, and its `end`."""

    __slots__ = ("_marks", "end", "peak")

    def __init__(self, stored: bytes) -> None:
        marks = array("I", stored if stored and len(stored) % (4 * _WIDTH) == 0 else bytes(4 * _WIDTH))
        self._marks, self.end = marks[:-_WIDTH], marks[-_WIDTH:]
        self.peak = self._marks[-_WIDTH:] or Mark()

    def first_past(self, column: int, limit: int, from_turn: int = 0) -> "array[int]":
        """The first mark over the limit, or else the end."""
        if self.peak[column] <= limit or self.peak[TURNS] < from_turn:
            return self.end
        place = bisect_right(self._marks[column::_WIDTH], limit)
        if from_turn:
            place = max(place, bisect_right(self._marks[TURNS::_WIDTH], from_turn - 1))
        return self._marks[place * _WIDTH : (place + 1) * _WIDTH]
