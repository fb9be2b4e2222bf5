"""Fetches the control plane's programs from conda-forge, once, into the user's cache."""

import asyncio
import platform
import shutil
import sys
from pathlib import Path

from platformdirs import user_cache_path

from kubyl_kube.errors import KubeError

KUBERNETES = "1.34"
PACKAGES = ("etcd", f"kubernetes-server {KUBERNETES}.*", f"kubernetes-client {KUBERNETES}.*")


class SandboxError(KubeError):
    """The sandbox cannot start."""


def supported() -> bool:
    return sys.platform == "linux" and platform.machine() == "x86_64"


def ensure_programs() -> Path:
    """The folder that holds etcd, kube-apiserver, kube-controller-manager and kubectl."""
    if not supported():
        raise SandboxError("the sandbox's programs exist only for Linux on x86-64")
    import fcntl

    prefix = user_cache_path("kubyl-tui", ensure_exists=True) / f"kubernetes-{KUBERNETES}"
    complete = prefix / ".complete"
    with prefix.with_name("fetch.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            print(f"Fetching etcd and Kubernetes {KUBERNETES} into {prefix}", file=sys.stderr)
            asyncio.run(_install(prefix))
            print(file=sys.stderr)  # The progress bar does not end its line.
            complete.touch()
    return prefix / "bin"


async def _install(prefix: Path) -> None:
    try:
        import rattler
    except ImportError:
        raise SandboxError(
            "the sandbox needs the extra 'sandbox': run pip install '.[sandbox]' in the clone"
        ) from None
    downloads = prefix.with_name("downloads")
    try:
        records = await rattler.solve(
            ["conda-forge"],
            PACKAGES,
            gateway=rattler.Gateway(cache_dir=downloads / "index", show_progress=True),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages")
    except Exception as error:  # Its errors share no base class.
        raise SandboxError(f"could not fetch the sandbox's programs: {error}") from None
    finally:
        shutil.rmtree(downloads, ignore_errors=True)
