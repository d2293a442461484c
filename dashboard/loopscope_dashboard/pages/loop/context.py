"""How the context grows, whose output fills it, and what trimming would save."""

from loopscope.analysis.context import Context
from loopscope.analysis.trimming import DEFAULT_TRIM_TOKENS, Carrying
from loopscope.report.shapes import LoopReport
from loopscope.store.browse.chart_queries import of_selection
from loopscope_dashboard import words
from loopscope_dashboard.parts import charts as plot
from loopscope_dashboard.parts import controls
from loopscope_dashboard.parts.cards import Node, card, coming, facts, figure, figures
from loopscope_dashboard.parts.tables import Bar, bars
from loopscope_dashboard.view import View

_LIMITS = range(100, 5_001, 100)
_MOST_TOOLS = 8


def each(view: View, loop: LoopReport) -> list[Node]:
    if loop.context is None:
        return []
    if (replayed := view.replayed("carrying", view.reports.carrying)) is None:
        return [_growth(view, loop.context, None), coming("trimming", "Working out what trimming would save…")]
    carrying = replayed.get(loop.loop)
    if not carrying or not carrying.by_tool():
        return [_growth(view, loop.context, carrying)]
    return [_growth(view, loop.context, carrying), _carried(view, carrying), _trimming(view, loop, carrying)]


def _growth(view: View, context: Context, carrying: Carrying | None) -> Node:
    turns = plot.thinned(context.by_turn)
    numbers = [turn.iteration for turn in turns]
    hover = [
        plot.lines(
            f"Turn {turn.iteration:,}: {turn.context_tokens:,.0f} tokens",
            f"{words.percent(turn.cache_hit_rate)} cached · {words.usd(turn.cost_usd)} a turn",
            words.count(turn.runs, "run"),
        )
        for turn in turns
    ]
    ends = [numbers[0], numbers[-1]]
    fitted = [max(0, context.base_tokens + context.growth_tokens * turn) for turn in ends]
    traces = [
        plot.line(ends, fitted, "plain", dash="dot", width=1.5),
        plot.line(numbers, [turn.context_tokens for turn in turns], "tokens", hover),
    ]
    growth = context.growth_tokens
    title = f"Context grows by {words.compact(growth)} tokens a turn" if growth >= 1 else "Context does not grow"
    sample = f"{words.count(turns[0].runs, 'run')} on the first turn, {turns[-1].runs:,} on the last"
    note = f"Mean input tokens by turn, with a fitted line; {sample}"
    full = f"{words.compact(context.full_run_tokens)} tokens"
    if context.full_run_cost_usd is not None:
        full += f", {words.usd(context.full_run_cost_usd)}"
    cacheable = carrying.cacheable_usd if carrying else None
    beside = [
        ("Fitted base", f"{words.compact(context.base_tokens)} tokens"),
        ("Read from the cache", words.percent(context.cache_hit_rate)),
        ("Caching every repeated prompt would save, at best", words.usd(cacheable) if cacheable else None),
        (f"A run of {words.count(context.full_run_iterations, 'turn')}", full),
    ]
    drawn = plot.chart(view.filters, traces, plot.turns(numbers[-1]), plot.AMOUNTS, height=220)
    return card("context", title, note, drawn, facts(beside), sql=of_selection("by_turn", view.selection), wide=True)


def _sample(carrying: Carrying) -> str:
    runs = words.count(carrying.sampled_runs, "run")
    return f"scaled up from a sample of {runs}" if carrying.scale > 1 else runs


def _carried(view: View, carrying: Carrying) -> Node:
    tools = carrying.by_tool()[:_MOST_TOOLS]
    shown = [
        Bar(
            "(not from a tool)" if tool.tool is None else tool.tool,
            tool.cost_usd if carrying.priced else tool.carried_tokens,
            words.usd(tool.cost_usd) if carrying.priced else words.compact(tool.carried_tokens),
            f"{words.compact(tool.mean_tokens)} tokens × {tool.mean_calls_carried:,.1f} calls",
            "money" if carrying.priced else "tokens",
        )
        for tool in tools
    ]
    whose = "Text from no tool" if tools[0].tool is None else f"The output of {tools[0].tool}"
    unit = "Dollars" if carrying.priced else "Tokens"
    note = f"{unit} spent on sending each tool's results again in later calls; {_sample(carrying)}"
    return card("carried", f"{whose} costs most to carry", note, bars(shown), sql=of_selection("tools", view.selection))


def _trimming(view: View, loop: LoopReport, carrying: Carrying) -> Node:
    limit = view.address.number("trim", DEFAULT_TRIM_TOKENS, _LIMITS[0], _LIMITS[-1])
    trimmed = carrying.trimmed(limit, loop.context)
    tokens = f"{words.compact(trimmed.saved_tokens)} tokens"
    saved = tokens if trimmed.saved_usd is None else words.usd(trimmed.saved_usd)
    title = f"Trimming tool output to {limit:,} tokens would have saved {saved if trimmed.saved_tokens else 'nothing'}"
    share = trimmed.saved_usd / loop.cost_usd if trimmed.saved_usd is not None and loop.cost_usd else None
    whole, cut = trimmed.full_run_input_tokens, trimmed.full_run_trimmed_tokens
    effect = figures(
        figure("Saved", words.usd(trimmed.saved_usd), f"{words.percent(share)} of the loop's cost" if share else ""),
        figure("Input tokens saved", words.compact(trimmed.saved_tokens), f"of {words.compact(loop.input_tokens)}"),
        figure("Outputs trimmed", words.percent(trimmed.trimmed_share), "of all that tools returned"),
        figure("A full-length run", words.compact(cut), f"input tokens, in place of {words.compact(whole)}"),
    )
    marks = {at: f"{at:,}" for at in (_LIMITS[0], *range(1_000, _LIMITS.stop, 1_000))}
    slider = controls.slider("trim", "Tokens to trim to", limit, DEFAULT_TRIM_TOKENS, _LIMITS, marks)
    note = f"A replay at cache prices; {_sample(carrying)}. It cannot tell whether the agent would do as well on less"
    return card("trimming", title, note, slider, effect, sql=of_selection("tools", view.selection))
