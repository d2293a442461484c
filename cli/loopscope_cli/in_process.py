"""The API on a database that no server holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
from anyio.from_thread import BlockingPortal, start_blocking_portal
from starlette.types import ASGIApp

from loopscope.config import Config
from loopscope.config.file import load_config
from loopscope.store import Store, settings
from loopscope_cli.signpost import remove_signpost
from loopscope_collector.access import Access
from loopscope_collector.app import create_app
from loopscope_collector.collector import Collector


@contextmanager
def in_process(store: Store, config_file: Path | None) -> Iterator[httpx.Client]:
    """With no file, the prices and rates are those that the database was last given."""
    remove_signpost(store.path)
    with store.reading() as session:
        config = load_config(config_file) if config_file else Config(**dict(settings.remembered_config(session)))
    collector = Collector(store, config)
    collector.derivation.catch_up()
    with start_blocking_portal() as portal:
        transport = _Transport(portal, create_app(collector, Access()))
        with httpx.Client(transport=transport, base_url="http://localhost", timeout=None) as client:
            yield client


class _Transport(httpx.BaseTransport):
    """httpx reaches an ASGI application only from async code."""

    def __init__(self, portal: BlockingPortal, app: ASGIApp) -> None:
        self._portal, self._inner = portal, httpx.ASGITransport(app)

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        request.read()
        response = self._portal.call(self._inner.handle_async_request, request)
        return httpx.Response(response.status_code, headers=response.headers, content=self._portal.call(response.aread))
