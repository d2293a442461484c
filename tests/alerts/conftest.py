import pytest

from tests.alerts.listening import Listener
from tests.alerts.loops import Ledger


@pytest.fixture
def ledger(tmp_path):
    opened = Ledger(tmp_path)
    yield opened
    opened.store.close()


@pytest.fixture
def listen():
    """Starts a receiver on loopback: listen(answer, answer, …), the last of which is then repeated."""
    started = []

    def start(*answers):
        started.append(Listener(*answers))
        return started[-1]

    yield start
    for listener in started:
        listener.close()
