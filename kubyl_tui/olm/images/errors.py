"""How a registry can fail. A tag's cached copy is used only after an `Unreachable`."""

from kubyl_kube.errors import KubeError, Unreachable


class RegistryError(KubeError):
    """A registry's answer cannot be used."""


class NoConnection(Unreachable):
    """A host is down or silent, so its other images are not tried."""


class NotTls(Unreachable):
    """The server answered a TLS greeting in plain HTTP."""
