"""How much patience the detector has. docs/findings.md describes each setting."""

import json
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import ClassVar

_SHARES = ("acceptable_loss", "expensive_share")
_LEAST = {"min_gain": 0, "outside_scope_files": 1, "expensive_tokens": 1, "expensive_waits": 1}
_MOST = 10**9


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    """Raises ValueError for a value out of range."""

    __pydantic_config__: ClassVar[dict[str, str]] = {"extra": "forbid"}

    acceptable_loss: float = 0.02

    # A run is advised to stop when it reaches one of these counts.
    identical_failures: int = 4
    identical_results: int = 6
    fruitless_searches: int = 7
    idle_turns: int = 8
    futile_turns: int = 4
    plateau_turns: int = 10
    noisy_plateau_turns: int = 40
    oscillations: int = 4
    churn_edits: int = 12

    min_gain: float = 0.0

    # These only warn.
    outside_scope_files: int = 3
    unbudgeted_turns: int = 50
    expensive_tokens: int = 5_000
    expensive_share: float = 0.5
    expensive_waits: int = 20

    def __post_init__(self) -> None:
        for field in fields(self):
            name, value = field.name, getattr(self, field.name)
            least, most = (0, 1) if name in _SHARES else (_LEAST.get(name, 2), _MOST)
            whole = field.type is int
            if (
                type(value) is bool
                or not isinstance(value, int if whole else int | float)
                or not least <= value <= most
            ):
                wanted = "a whole number" if whole else "a number"
                raise ValueError(f"{name} must be {wanted} from {least} to {most:,}, not {value!r}")
        if self.acceptable_loss > 0.5:
            raise ValueError(f"acceptable_loss is a share of at most 0.5 (0.02 is 2%), not {self.acceptable_loss!r}")

    def changed(self) -> str | None:
        """JSON of the fields that differ from the defaults, for the `loopscope.thresholds` attribute."""
        return json.dumps(self.chosen) if self.chosen else None

    def overridden(self, changed: object) -> "Thresholds":
        """These thresholds with that attribute's value laid over them. What cannot be read is ignored."""
        if isinstance(changed, str):
            with suppress(ValueError, RecursionError):
                changed = json.loads(changed)
        thresholds = self
        if isinstance(changed, dict):
            for field in fields(self):
                if field.name in changed:
                    with suppress(ValueError):
                        thresholds = replace(thresholds, **{field.name: changed[field.name]})
        return thresholds

    @cached_property
    def chosen(self) -> dict[str, float]:
        """The settings that differ from the defaults. A loop's history never overrules them."""
        return {f.name: getattr(self, f.name) for f in fields(self) if getattr(self, f.name) != f.default}
