import pytest


@pytest.fixture(autouse=True)
def private_cache(programs, tmp_path, monkeypatch):
    """`programs` comes first, to find them in the usual cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "kubyl-tui" / "packages"
