"""Fixtures that tests and snapshots share. No test sees the real home folder or kubeconfig."""

import gc
import logging
import os

import pytest
from hypothesis import settings
from platformdirs import user_cache_path

from kubyl_kube.client import Client
from kubyl_tui.domain.log import LOG
from kubyl_tui.sandbox.control_plane import ControlPlane
from kubyl_tui.sandbox.programs import ensure_programs
from tests.support.cache_lag import no_cache_lag as no_cache_lag
from tests.support.registry import crane_registry

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`make quick` leaves out whatever uses `programs`, directly or through another fixture."""
    for item in items:
        if "programs" in item.fixturenames:
            item.add_marker("cluster")


def pytest_collection_finish():
    # Otherwise the cycle collector walks every module and test case again and again.
    gc.freeze()
    gc.set_threshold(50_000, 10, 10)


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory, pytestconfig):
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("XDG_", "KUBE", "KUBYL_", "DOCKER_", "REGISTRY_")) or name in (
                "NO_COLOR",
                "EDITOR",
                "COLUMNS",
            ):
                patch.delenv(name)
        patch.setenv("HOME", str(home))
        # Real catalogs name real registries. No test, and no command that it runs, may reach one.
        patch.setenv("KUBYL_REGISTRIES", "127.0.0.1,localhost")
        # The control plane's programs are fetched once for each clone.
        patch.setenv("XDG_CACHE_HOME", str(pytestconfig.rootpath / ".test_cache"))
        assert user_cache_path("kubyl-tui").is_relative_to(pytestconfig.rootpath)
        yield home


@pytest.fixture(autouse=True)
def private_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "xdg-config"))


@pytest.fixture(autouse=True)
def bugs():
    """The app outlives its own errors, so a test must fail on them. Clear those that are meant."""
    logged = []
    handler = logging.Handler(logging.ERROR)
    handler.emit = lambda record: logged.append(record.getMessage())
    LOG.addHandler(handler)
    yield logged
    LOG.removeHandler(handler)
    assert not logged, logged[0]


@pytest.fixture(autouse=True)
def no_unmarked_fetch(request, monkeypatch):
    def refuse(*arguments):
        pytest.fail("A test that needs the sandbox's programs must use the fixture `programs`.")

    if "programs" not in request.fixturenames:
        monkeypatch.setattr("kubyl_tui.sandbox.programs.user_cache_path", refuse)


@pytest.fixture(scope="session")
def programs(private_home):
    return ensure_programs()


@pytest.fixture(scope="module")
def plane(programs):
    """A real, empty cluster for one test file. `start_controllers` adds garbage collection."""
    with ControlPlane(programs) as running:
        yield running


@pytest.fixture
async def client(plane):
    connected = Client.connect(plane.target)
    yield connected
    await connected.close()


@pytest.fixture(scope="module")
def registry(programs):
    """A real, empty image registry for one test file."""
    with crane_registry() as running:
        yield running
