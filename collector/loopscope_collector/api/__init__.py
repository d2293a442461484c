"""The JSON API: one module with a `router` for each area."""

from importlib import import_module
from pkgutil import iter_modules

ROUTERS = [
    router
    for found in iter_modules(__path__)
    if (router := getattr(import_module(f"{__name__}.{found.name}"), "router", None))
]
