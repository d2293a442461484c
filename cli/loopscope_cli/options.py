"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_DB = Path("loopscope.duckdb")

Url = Annotated[
    str | None,
    typer.Option("--url", metavar="URL", help="A server. With neither this nor --db: LOOPSCOPE_URL, if set."),
]
Db = Annotated[
    Path | None,
    typer.Option("--db", metavar="PATH", help=f"The database file. By default LOOPSCOPE_DB, else ./{DEFAULT_DB}."),
]
ConfigFile = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="The configuration file. By default LOOPSCOPE_CONFIG.")
]
