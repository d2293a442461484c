"""What a run has spent. A call that is reported twice counts once, by the rules of the server's ledger."""

from loopscope.money import PICOS_PER_USD, to_picos
from loopscope.usage import Usage
from loopscope_sdk.guidance import Guidance
from loopscope_sdk.work import Call, Work

_NEARBY_CALLS = 256  # two reports of one call come close together


class Tally:
    def __init__(self, guidance: Guidance) -> None:
        self.guidance = guidance
        self.tokens = 0
        self.unpriced = 0
        self._picos = 0
        self._priced = 0
        self._minutes = 0.0
        self._tools: dict[str, int] = {}  # calls with no stated cost
        self._paired: set[Call] = set()

    @property
    def usd(self) -> float | None:
        """None where there are costs and none has a price."""
        picos, rate = self._picos + self._minute_picos(self._minutes), self.guidance.human_usd_per_hour
        for name, each in self.guidance.tool_picos.items():
            picos += self._tools.get(name, 0) * each
        unknown = self.unpriced or (self._minutes and rate is None)
        return None if unknown and not picos and not self._priced else picos / PICOS_PER_USD

    def twin(self, call: Call, work: Work) -> Call | None:
        """An earlier report of the same call: by its response id, or by its counts when one report is the SDK's."""
        if not work.calls:
            return None
        nearby = work.calls[: -_NEARBY_CALLS - 1 : -1]
        if call.response_id:
            for earlier in nearby:
                if earlier.response_id == call.response_id:
                    return earlier
        for earlier in nearby:
            apart = earlier.forwarded != call.forwarded and earlier not in self._paired
            if apart and call.usage and earlier.usage and earlier.usage[:2] == call.usage[:2]:
                return earlier
        return None

    def count(self, call: Call, work: Work) -> None:
        work.calls.append(call)
        self._enter(call)

    def merge(self, counted: Call, kept: Call, other: Call) -> None:
        """`counted`, which is one of the two, becomes `kept` with its gaps filled from `other`."""
        self._apply(counted, -1)
        if kept.forwarded != other.forwarded:
            self._paired.add(counted)
        counted.usage = _filled(kept.usage, other.usage)
        counted.provider, counted.model = kept.provider or other.provider, kept.model or other.model
        counted.tier, counted.response_id = kept.tier or other.tier, kept.response_id or other.response_id
        counted.stated_usd = other.stated_usd if kept.stated_usd is None else kept.stated_usd
        counted.error, counted.check = kept.error, kept.check
        self._enter(counted)

    def withdraw(self, call: Call, work: Work) -> None:
        if call in work.calls:
            work.calls.remove(call)
            self._apply(call, -1)

    def reprice(self, call: Call) -> None:
        self._apply(call, -1)
        self._enter(call)

    def tool(self, name: str, usd: float | None, work: Work) -> None:
        if usd is not None:
            self.cost(usd, None, work)
        else:
            self._tools[name] = self._tools.get(name, 0) + 1
            work.other_picos += self.guidance.tool_picos.get(name, 0)

    def cost(self, usd: float | None, minutes: float | None, work: Work) -> None:
        if usd is not None:
            picos = to_picos(usd)
            self._picos += picos
            self._priced += 1
            work.other_picos += picos
        elif minutes is not None:
            self._minutes += minutes
            work.other_picos += self._minute_picos(minutes)

    def _minute_picos(self, minutes: float) -> int:
        return to_picos(minutes * (self.guidance.human_usd_per_hour or 0)) // 60 if minutes else 0

    def _enter(self, call: Call) -> None:
        if call.stated_usd is not None:
            call.picos = to_picos(call.stated_usd)
        elif call.usage is None:
            call.picos = 0 if call.error else None
        else:
            price = self.guidance.prices.price(
                call.provider, call.model, call.usage, call.at_ns, call.tier, call.summed
            )
            call.picos = price.picos if price else None
        self._apply(call, 1)

    def _apply(self, call: Call, sign: int) -> None:
        self.tokens += sign * call.tokens
        if call.picos is None:
            self.unpriced += sign
        else:
            self._picos += sign * call.picos
            self._priced += sign


def _filled(kept: Usage | None, other: Usage | None) -> Usage | None:
    if not kept or not other:
        return kept or other
    usage = Usage(*(own or second for own, second in zip(kept, other, strict=True)))
    cached = usage.cache_read_tokens + usage.cache_write_tokens
    return usage._replace(input_tokens=other.input_tokens) if cached > usage.input_tokens else usage
