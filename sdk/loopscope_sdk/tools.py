"""From a tool call that the agent reports to its span."""

from typing import Any

from loopscope import conventions as names
from loopscope.digest import digest_attributes
from loopscope.findings import ToolUse
from loopscope_sdk import session
from loopscope_sdk.scope import Scope
from loopscope_sdk.values import MOST_NAMES, amount, flag, text, texts


def report_tool(
    scope: Scope, name: object, args: object, result: object, error: object, usd: object, files: object, waiting: object
) -> None:
    privacy = session.current.privacy
    told = isinstance(error, BaseException | str)
    failed = error != "" if told else bool(flag(error, "a tool's `error`"))
    if result is None and failed and told:
        result = text(error, 1_000_000) or type(error).__name__
    use = ToolUse(
        text(name) or "tool",
        None if args is None else privacy.digest(args, "args"),
        None if result is None else privacy.digest(result, "result"),
        failed,
        bool(waiting),
    )
    stated, edited = amount(usd, "a tool's cost"), texts(files) if files != () else ()
    attributes: dict[str, Any] = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": use.name}
    if use.args:
        attributes.update(digest_attributes(use.args, "args"))
    if use.result:
        attributes.update(digest_attributes(use.result, "result"))
    if stated is not None:
        attributes[names.COST_USD] = stated
    if edited:
        attributes[names.FILES] = edited[:MOST_NAMES]
    if use.waiting:
        attributes[names.WAITING] = True
    scope.send(f"execute_tool {use.name}", attributes, privacy.failure(error) if failed else None)
    count_tool(scope, use, 0, stated, edited)


def count_tool(scope: Scope, use: ToolUse, depth: int, usd: float | None, edited: tuple[str, ...]) -> None:
    progress = scope.journal.progress
    with scope.journal.lock:
        work = progress.holder(scope.work)
        if scope.check is None and work is not progress.outside:
            work.tools.append((depth, use))
        progress.tally.tool(use.name, usd, work)
        if edited:
            work.tool_files += edited[:MOST_NAMES]
            progress.files.update(edited)
