"""`loopscope serve`."""

from typing import Annotated

import typer

from loopscope_cli import environment
from loopscope_cli.options import ConfigFile, Db

app = typer.Typer()


@app.command()
def serve(
    db: Db = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="For the dashboard, the API and OTLP/HTTP.")] = 4318,
    host: Annotated[str, typer.Option(help="Beyond loopback, set LOOPSCOPE_TOKEN.")] = "127.0.0.1",
    grpc_port: Annotated[int, typer.Option(min=0, max=65535, help="For OTLP/gRPC. 0 turns it off.")] = 4317,
    config: ConfigFile = None,
    allow_no_token: Annotated[
        bool, typer.Option("--allow-no-token", help="Listen beyond loopback with no token.")
    ] = False,
) -> None:
    """Run the collector, the API, the dashboard and alerts."""
    from loopscope.config import Config
    from loopscope.config.file import load_config

    config_file = environment.config_file(config)
    settings = load_config(config_file) if config_file else Config()
    from loopscope_cli import server  # it takes seconds to import, and --help or a mistake in the file should not

    server.serve(
        environment.database(db),
        settings,
        host,
        port,
        grpc_port,
        config_file=config_file,
        allow_no_token=allow_no_token,
    )
