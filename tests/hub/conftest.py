import pytest

from tests.hub.aggregation import package_server as package_server
from tests.hub.aggregation import server as server
from tests.support.brisk import brisk_keys as brisk_keys


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "kubyl-tui" / "packages"
