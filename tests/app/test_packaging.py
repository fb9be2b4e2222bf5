"""A wheel and a git URL, each installed outside the checkout with pip and with `uv tool`."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.hub.icon_size import icon_pixels_sent
from tests.support.container import copied_into_the_image
from tests.support.terminal import OnTerminal

PROJECT = Path(__file__).parents[2] / "pyproject.toml"
UV = Path(sys.executable).with_name("uv")


def run(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory, pytestconfig):
    """What the Containerfile copies, in a repository of its own, and a wheel built from that."""
    root, clone = pytestconfig.rootpath, tmp_path_factory.mktemp("clone")
    for name in (".gitignore", *copied_into_the_image()):
        (shutil.copytree if (root / name).is_dir() else shutil.copy)(root / name, clone / name)
    author = "-c", "user.name=test", "-c", "user.email=test@example.com"
    for command in (["init"], ["add", "."], [*author, "commit", "--message", "Copy"]):
        run("git", *command, cwd=clone)
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "dist", ".", cwd=clone)
    wheel = next(clone.glob("dist/*.whl"))
    return {"wheel": wheel.as_uri(), "git": f"git+file://localhost{clone}"}


def with_pip(requirement, folder, pins):
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    pip = sys.executable, "-m", "pip", "--python", folder / "bin/python"
    run(*pip, "install", "--no-compile", "--constraint", pins, requirement)


def newest_python():
    supported = tomllib.loads(PROJECT.read_text())["project"]["requires-python"]
    listed = run(UV, "python", "list", "--only-installed", "--output-format=json", supported)
    return next((found["path"] for found in json.loads(listed)), sys.executable)


def with_uv(requirement, folder, pins):
    """Unpinned, as the README installs. Some libraries' latest releases need a newer Python."""
    env = os.environ | {"UV_TOOL_DIR": str(folder), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    run(UV, "tool", "install", "--python", newest_python(), requirement, env=env)


@pytest.mark.parametrize("install", [with_pip, with_uv])
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_everything(
    sources, source, install, plane, tmp_path, monkeypatch, pytestconfig
):
    monkeypatch.chdir(tmp_path)
    pins = pytestconfig.rootpath / "constraints.txt"
    install(f"kubyl-tui[sandbox] @ {sources[source]}", tmp_path / "env", pins)
    program = tmp_path / "env/bin/kubyl-tui"
    cluster = "--kubeconfig", plane.kubeconfig

    on_path = os.environ | {"PATH": str(program.parent)}
    usage = run(plane.programs / "kubectl", "kubyl", "review", "--help", env=on_path)
    assert usage.startswith("usage: kubectl kubyl review ")
    assert icon_pixels_sent([program], tmp_path, (7, 14)) == (42, 42)
    with OnTerminal([program, *cluster]) as app:
        app.expect("OLM is not installed")
    with OnTerminal([program, "controller", "--install-crds", *cluster]) as controller:
        controller.expect("leading")
        controller.process.send_signal(signal.SIGTERM)
        assert controller.wait() == 0
    with OnTerminal([program, "--sandbox", "--tab", "revisions"]) as sandbox:
        sandbox.expect("NAME.*STATUS", seconds=300)
        sandbox.type("n")  # A form, whose stylesheet is a data file.
        sandbox.expect("New deployment from files")
        sandbox.type("\x03")
        assert sandbox.wait() == 0
