"""Fetches the control plane's programs and helm from conda-forge, once, into the user's cache."""

import asyncio
import platform
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from platformdirs import user_cache_path

from kubyl_kube.errors import KubeError
from kubyl_kube.files import locked

KUBERNETES = "1.34"
HELM = 4
PACKAGES = ("etcd", f"kubernetes-server {KUBERNETES}.*", f"kubernetes-client {KUBERNETES}.*")


class SandboxError(KubeError):
    """The sandbox cannot start."""


def supported() -> bool:
    return sys.platform == "linux" and platform.machine() == "x86_64"


def ensure_programs() -> Path:
    """The folder that holds etcd, kube-apiserver, kube-controller-manager and kubectl."""
    return fetched(f"kubernetes-{KUBERNETES}", f"etcd and Kubernetes {KUBERNETES}", PACKAGES)


def ensure_helm(major: int = HELM) -> Path:
    """The `helm` program of that major version."""
    return fetched(f"helm-{major}", f"Helm {major}", [f"kubernetes-helm {major}.*"]) / "helm"


def fetched(name: str, title: str, packages: Sequence[str]) -> Path:
    if not supported():
        raise SandboxError("the sandbox's programs exist only for Linux on x86-64")
    prefix = user_cache_path("kubyl-tui") / name
    complete = prefix / ".complete"
    try:
        if not complete.exists():
            with locked(prefix):
                if not complete.exists():  # Another copy may have fetched them meanwhile.
                    shutil.rmtree(prefix, ignore_errors=True)
                    print(f"Fetching {title} into {prefix}", file=sys.stderr)
                    asyncio.run(_install(prefix, packages))
                    print(file=sys.stderr)  # The progress bar does not end its line.
                    complete.touch()
    except OSError as error:
        raise SandboxError(
            f"the sandbox cannot keep {title} in {prefix.parent}: {error.strerror}."
            " Set XDG_CACHE_HOME to a folder that you may write to."
        ) from None
    return prefix / "bin"


async def _install(prefix: Path, packages: Sequence[str]) -> None:
    try:
        import rattler
    except ImportError:
        raise SandboxError(
            "the sandbox needs the extra 'sandbox': run pip install '.[sandbox]' in the clone"
        ) from None
    downloads = prefix.with_name(f"{prefix.name}.downloads")
    try:
        records = await rattler.solve(
            ["conda-forge"],
            packages,
            gateway=rattler.Gateway(cache_dir=downloads / "index", show_progress=True),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages")
    except Exception as error:  # py-rattler's errors share no base class.
        raise SandboxError(f"could not fetch the sandbox's programs: {error}") from None
    finally:
        shutil.rmtree(downloads, ignore_errors=True)
