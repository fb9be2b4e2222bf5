import pytest

from tests.extensions.gateway import gateway_to


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
async def gateway(plane, tmp_path):
    async with gateway_to(plane, tmp_path) as running:
        yield running
