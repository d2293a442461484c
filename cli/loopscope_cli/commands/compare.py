"""`loopscope compare`."""

import json
from typing import Annotated

import typer

from loopscope_cli.connection import connect
from loopscope_cli.options import ConfigFile, Db, Url
from loopscope_cli.reporting.comparison import draw
from loopscope_cli.reporting.filters import AsJson, Loop, Since, Tags, Until, Version, filters
from loopscope_cli.terminal import console

app = typer.Typer()


@app.command()
def compare(
    first: Annotated[str | None, typer.Argument(help="The baseline. By default the one before the newest.")] = None,
    second: Annotated[str | None, typer.Argument(help="What to hold against it. By default the newest.")] = None,
    loop: Loop = None,
    by: Annotated[
        str, typer.Option(metavar="KEY", help="What the two are: version, model, loop or a tag.")
    ] = "version",
    since: Since = None,
    until: Until = None,
    version: Version = None,
    tag: Tags = None,
    as_json: AsJson = False,
    url: Url = None,
    db: Db = None,
    config: ConfigFile = None,
) -> None:
    """Two versions or models side by side, and whether they differ by more than noise."""
    chosen = filters(loop, since, until, version, tag)
    with connect(url, db, config) as api:
        answer = api.get("/api/v1/compare", **chosen, by=by, first=first, second=second)
    if as_json:
        print(json.dumps(answer, indent=2))
        return
    screen = console()
    for part in draw(answer):
        screen.print(part)
