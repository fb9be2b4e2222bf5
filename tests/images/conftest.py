import pytest

from kubyl_tui.olm.images import connections
from tests.images.servers import Front, private_registry_program


@pytest.fixture(scope="session")
def private_program(private_home):
    return private_registry_program()


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(connections, "PAUSES_SECONDS", (0.001, 0.001, 0.001))
    return tmp_path / "cache" / "kubyl-tui"


@pytest.fixture
def front(registry):
    with Front(registry) as running:
        yield running


@pytest.fixture
def storage(registry):
    """A second host."""
    with Front(registry) as running:
        yield running
