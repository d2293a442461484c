"""One module for each command, holding a Typer `app`."""
