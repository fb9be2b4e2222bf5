import pytest

from tests.support.brisk import brisk_keys as brisk_keys


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "kubyl-tui" / "packages"
