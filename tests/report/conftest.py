import pytest

from tests.report.ledger import Ledger


@pytest.fixture(scope="session")
def ledger(tmp_path_factory):
    """One database for all, so give loops names of your own."""
    opened = Ledger(tmp_path_factory.mktemp("report") / "loopscope.duckdb")
    yield opened
    opened.store.close()
