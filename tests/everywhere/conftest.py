import pytest

from kubyl_tui.sandbox.control_plane import ControlPlane
from kubyl_tui.sandbox.programs import ensure_helm
from tests.everywhere.world import world_on


@pytest.fixture(scope="session")
def helm(programs):
    return ensure_helm()


@pytest.fixture(scope="package")
def plane(programs):
    """No test here changes the samples, so the files share one cluster."""
    with ControlPlane(programs) as running:
        yield running


@pytest.fixture
async def proxy(plane, helm, tmp_path):
    async with world_on(plane, helm, tmp_path) as running:
        yield running
