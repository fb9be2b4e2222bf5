"""Loads the part of the `kubernetes` package that reads credentials, and no more.

A plain import also brings the blocking client, requests, oauthlib and pydantic: three times the
cost, and more than all the rest of a short command.
"""

import sys
import threading
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import SimpleNamespace

_EAGER_PACKAGES = ("kubernetes", "kubernetes.aio", "kubernetes.aio.utils")
_loading = threading.Lock()


def kubernetes() -> SimpleNamespace:
    """The import takes longer than a frame the first time, so call it off the event loop."""
    with _loading:
        return _load()


@cache
def _load() -> SimpleNamespace:
    _import_aiohttp()
    for name in _EAGER_PACKAGES:
        if name not in sys.modules and (spec := find_spec(name)):
            sys.modules[name] = module_from_spec(spec)
    client = import_module("kubernetes.aio.client")
    # The loader names the typed client only for functions that are never called here.
    vars(client).setdefault("ApiClient", None)
    return SimpleNamespace(
        KubeConfigLoader=import_module("kubernetes.aio.config.kube_config").KubeConfigLoader,
        OpenIDRequestor=import_module("kubernetes.aio.config.openid").OpenIDRequestor,
        RESTClientObject=import_module("kubernetes.aio.client.rest").RESTClientObject,
        Configuration=client.Configuration,
    )


def _import_aiohttp() -> None:
    """Imports aiohttp without loading the system's CAs, which takes nearly half of the import.

    aiohttp loads them for its default TLS context, but every connection here brings its own. A
    connection that used the default would trust no server. Other threads can still load the CAs.
    """
    from ssl import SSLContext

    read, importer = SSLContext.set_default_verify_paths, threading.current_thread()

    def read_in_other_threads(tls: SSLContext) -> None:
        if threading.current_thread() is not importer:
            read(tls)

    SSLContext.set_default_verify_paths = read_in_other_threads  # type: ignore[assignment]
    try:
        import_module("aiohttp")
    finally:
        del SSLContext.set_default_verify_paths
