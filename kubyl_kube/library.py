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


def preload() -> None:
    """Starts loading on another core. Not as a daemon: exiting from inside OpenSSL crashes."""
    threading.Thread(target=kubernetes).start()


@cache
def _load() -> SimpleNamespace:
    import_module("aiohttp")  # First, since it reads the system's CAs without holding the GIL.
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
