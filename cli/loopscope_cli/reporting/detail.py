"""Where one loop's money goes."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from loopscope.money import format_usd
from loopscope_cli.reporting.cells import Json, bar, heading, name, per_result, percent, table, whole
from loopscope_cli.reporting.turns import bins
from loopscope_cli.terminal import counted

_MOST_NAMES = 10
_MOST_PERIODS = 31
_BAR = 20
_START_CHARS = {"hour": 16, "day": 10, "week": 10, "month": 7}


def detail(loop: Json) -> Iterator[RenderableType]:
    for part in (_callees, _context, _carried, _trimming, _over_time, _savings):
        yield from part(loop)


def _callees(loop: Json) -> Iterator[RenderableType]:
    if callees := loop["detail"]["callees"]:
        yield heading("Calls" + _first_of(callees))
        yield table(
            ["to", "kind", "calls", "errors", "tokens", "cost"],
            (
                [
                    name(each["name"]),
                    each["kind"],
                    whole(each["calls"]),
                    whole(each["errors"]),
                    whole(each["tokens"] or None),
                    format_usd(each["cost_usd"])
                    + (f" ({each['unpriced_calls']:,} unpriced)" if each["unpriced_calls"] else ""),
                ]
                for each in callees[:_MOST_NAMES]
            ),
        )


def _context(loop: Json) -> Iterator[RenderableType]:
    if not loop["context"]:
        return
    by_turn = loop["context"]["by_turn"]
    shown = [by_turn[index] for index in sorted({0, *(last - 1 for _, last in bins(len(by_turn)))})]
    largest = max(turn["context_tokens"] for turn in shown)
    yield heading("Context by turn")
    yield table(
        ["turn", "", "tokens", "from cache", "cost of the turn", "runs"],
        (
            [
                whole(turn["iteration"]),
                bar(turn["context_tokens"], largest, _BAR),
                whole(turn["context_tokens"]),
                percent(turn["cache_hit_rate"]),
                format_usd(turn["cost_usd"]),
                whole(turn["runs"]),
            ]
            for turn in shown
        ),
    )


def _carried(loop: Json) -> Iterator[RenderableType]:
    if carried := loop["detail"]["carried"]:
        yield heading("Output carried in the context" + _first_of(carried))
        yield table(
            ["tool", "results", "tokens each", "times sent", "tokens in all", "cost"],
            (
                [
                    "(no tool call)" if each["tool"] is None else name(each["tool"]),
                    whole(each["results"]),
                    whole(each["mean_tokens"]),
                    f"{each['mean_calls_carried']:.1f}",
                    whole(each["carried_tokens"]),
                    format_usd(each["cost_usd"]),
                ]
                for each in carried[:_MOST_NAMES]
            ),
        )


def _trimming(loop: Json) -> Iterator[RenderableType]:
    trimming, sampled = loop["detail"]["trimming"], loop["detail"]["sampled_runs"]
    if not trimming:
        return
    yield heading(f"Had each observation been trimmed to {counted(trimming['max_tokens'], 'token')}")
    if not trimming["saved_tokens"]:
        yield "Nothing would change: none is that long."
        return
    usd = "" if trimming["saved_usd"] is None else f" and {format_usd(trimming['saved_usd'])}"
    yield f"It cuts {percent(trimming['trimmed_share'])} of them, and saves {trimming['saved_tokens']:,} tokens{usd}."
    if trimming["full_run_input_tokens"]:
        yield (
            f"A full run of {counted(loop['context']['full_run_iterations'], 'turn')} would take "
            f"{trimming['full_run_trimmed_tokens']:,} input tokens in place of {trimming['full_run_input_tokens']:,}."
        )
    sample = f" It is estimated from {counted(sampled, 'run')}." if sampled < loop["runs"] else ""
    yield Text(f"A replay cannot tell whether the agent would have done as well.{sample}", "dim")


def _over_time(loop: Json) -> Iterator[RenderableType]:
    every, periods = loop["detail"]["every"], loop["detail"]["over_time"]
    if not periods:
        return
    shown = periods[-_MOST_PERIODS:]
    most_spent, dearest = (max(each[key] or 0 for each in shown) for key in ("spend_usd", "cost_per_accepted_usd"))
    yield heading(f"By {every}, in UTC" + (f" (the last {len(shown)} of {len(periods):,})" if shown != periods else ""))
    yield table(
        ["from", "runs", "accepted", "spend", "", "per result", ""],
        (
            [
                each["start"][: _START_CHARS[every]].replace("T", " "),
                whole(each["runs"]),
                whole(each["accepted"]),
                format_usd(each["spend_usd"]),
                bar(each["spend_usd"] or 0, most_spent, _BAR // 2),
                per_result(each),
                bar(each["cost_per_accepted_usd"] or 0, dearest, _BAR // 2),
            ]
            for each in shown
        ),
    )


def _savings(loop: Json) -> Iterator[RenderableType]:
    if savings := loop["detail"]["savings"]:
        yield heading("What would have saved most (these overlap)")
        yield table(
            ["change", "saved", "of the cost", "results lost"],
            (
                [
                    each["change"],
                    format_usd(each["saved_usd"]),
                    percent(each["share"]),
                    "not known" if each["results_lost"] is None else whole(each["results_lost"]),
                ]
                for each in savings
            ),
        )


def _first_of(rows: list[Json]) -> str:
    return f" (the first {_MOST_NAMES} of {len(rows):,})" if len(rows) > _MOST_NAMES else ""
