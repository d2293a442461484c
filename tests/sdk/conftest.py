import logging

import pytest
from opentelemetry.sdk.trace import SpanLimits, TracerProvider

from loopscope_sdk import faults, providers, session
from loopscope_sdk.testing import capture
from tests.sdk.collector import Collector


@pytest.fixture(autouse=True)
def _fresh_session(monkeypatch, tmp_path, caplog):
    """Each test starts as a new process does, and fails if the SDK hid a fault or OpenTelemetry logged an error."""
    monkeypatch.setenv("LOOPSCOPE_SPOOL", str(tmp_path / "spool"))
    before = session.replace(session.Session())
    faults.forget_warnings()
    yield
    session.replace(before).close()
    records = caplog.get_records("call")
    assert [
        r.getMessage() for r in records if r.name.startswith("opentelemetry") and r.levelno >= logging.WARNING
    ] == []
    assert [r.getMessage() for r in records if r.getMessage().startswith("Loopscope failed")] == []


@pytest.fixture
def captured():
    with capture() as found:
        yield found


@pytest.fixture
def warned(caplog):
    """The SDK's warnings so far."""
    return lambda: [record.getMessage() for record in caplog.records if record.name == "loopscope"]


@pytest.fixture
def provider():
    """An application's own provider, which the SDK listens to."""
    own = TracerProvider(span_limits=SpanLimits(max_span_attributes=SpanLimits.UNSET), shutdown_on_exit=False)
    providers.listen_to(own)
    return own


@pytest.fixture
def tracer(provider):
    return provider.get_tracer("another.library")


@pytest.fixture
def closed_collector():
    collector = Collector()
    yield collector
    collector.close()


@pytest.fixture
def collector(closed_collector):
    return closed_collector.open()
