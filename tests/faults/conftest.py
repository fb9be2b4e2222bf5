import pytest

from kubyl_kube import client as client_module
from kubyl_kube import feed, transport
from tests.support.fault_proxy import fault_proxy


@pytest.fixture
async def proxy(plane):
    async with fault_proxy(plane) as running:
        yield running


@pytest.fixture
def impatient(monkeypatch):
    """The same time limits, several times shorter."""
    monkeypatch.setattr(client_module, "WATCH_SECONDS", 2)
    monkeypatch.setattr(client_module, "GRACE_SECONDS", 1)
    monkeypatch.setattr(feed, "LONGEST_PAUSE_SECONDS", 0.8)
    monkeypatch.setattr(feed, "UNWATCHED_SECONDS", 0.5)
    monkeypatch.setattr(transport, "MAX_RETRY_AFTER_SECONDS", 0.05)
    monkeypatch.setattr(transport, "RELOAD_PAUSE_SECONDS", 0.1)
