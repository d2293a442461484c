"""An iteration as the rules see it: the step, and what it adds to the run."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TypeVar

from loopscope.findings.scores import Scores
from loopscope.findings.steps import Step, ToolUse

_REMEMBERED = 256

Key = TypeVar("Key")
Value = TypeVar("Value")


def remember(memory: dict[Key, Value], key: Key, value: Value) -> Value | None:
    """Stores the value and returns the one that it replaces. The least recently stored makes room."""
    before = memory.pop(key, None)
    memory[key] = value
    if len(memory) > _REMEMBERED:
        del memory[next(iter(memory))]
    return before


class Has:
    """Bits for what a turn holds. Most runs never need most rules. An IntFlag would cost more than it saves."""

    BEGUN, NO_TOOL, SEARCH, EDIT, WAIT, SCORE, CHECK, STATE, FILES, INTENT, SHRUNK = (1 << bit for bit in range(11))


@dataclass(slots=True)
class Call:
    """A tool call that is not a declared wait."""

    use: ToolUse
    kind: str  # "edit", "search" or empty
    action: str  # the tool and its arguments
    outcome: str  # the result without its noise; empty where none was recorded
    seen_at: int | None  # the last iteration with this action and this outcome
    informs: bool  # no call has had this outcome before
    polls: bool  # this action's result has moved on by itself, with no edit between


@dataclass(slots=True)
class Turn:
    step: Step
    calls: list[Call]
    scores: Scores
    scored: bool
    gained: bool  # a better score, a kept attempt, fewer failing results, or a first pass
    changed: bool  # the work is different: a new state or a new edit
    new_state: bool
    other_state: bool  # than the last one stated
    informed: bool  # a call, or a check's named results, told the agent something new
    waiting: bool  # it called a tool that is declared as waiting, and did nothing new besides
    failing: frozenset[str] | None  # what fails now, where this iteration ran a check
    makers: Collection[str]  # the models that have done the run's work
    has: int
