"""Releases of Kubernetes and OpenShift, and how the two line up."""

import re
from dataclasses import dataclass
from enum import StrEnum

from kubyl_kube.errors import BadInput
from kubyl_tui.domain.findings import Unread, shorten
from kubyl_tui.olm.platform import Minor, minor_of, renumbered

_OPENSHIFT_4_LAG = 13
"""OpenShift 4.y holds Kubernetes 1.(y + 13), from 4.3 on."""
_LAST_OPENSHIFT_4 = 23


class Product(StrEnum):
    KUBERNETES = "Kubernetes"
    OPENSHIFT = "OpenShift"


@dataclass(frozen=True)
class PlatformRelease:
    product: Product
    minor: Minor

    @classmethod
    def parse(cls, product: Product, text: str) -> "PlatformRelease":
        minor = minor_of(text) if re.fullmatch(r"v?[0-9]{1,3}(\.[0-9]{1,3}){1,2}", text) else None
        if product is Product.KUBERNETES:
            # YAML turns an unquoted 1.40 into 1.4, a target that every limit would take in.
            valid = minor and (1, 16) <= minor < (2, 0)
            example = "a Kubernetes version such as 1.35"
        else:
            valid, example = minor and minor >= (4, 3), "an OpenShift version such as 4.21"
        if not (minor and valid):
            raise BadInput(f"{shorten(text)!r} is not {example}")
        return cls(product, minor)

    def __str__(self) -> str:
        return f"{self.product} {dotted(self.minor)}"

    @property
    def kubernetes(self) -> Minor:
        if self.product is Product.KUBERNETES:
            return self.minor
        major, minor = self.minor
        return 1, minor + _OPENSHIFT_4_LAG + (major - 4) * _LAST_OPENSHIFT_4

    @property
    def openshift(self) -> Minor:
        if self.product is Product.OPENSHIFT:
            return renumbered(self.minor)
        minor = self.minor[1] - _OPENSHIFT_4_LAG
        return (4, minor) if minor < _LAST_OPENSHIFT_4 else (5, minor - _LAST_OPENSHIFT_4)


@dataclass(frozen=True)
class Platform:
    """What the cluster runs now."""

    kubernetes: str | Unread
    openshift: str | Unread | None
    """None where it is known not to be OpenShift."""

    @property
    def release(self) -> PlatformRelease | None:
        if minor := minor_of(self.openshift or ""):
            return PlatformRelease(Product.OPENSHIFT, minor)
        minor = minor_of(self.kubernetes)
        return PlatformRelease(Product.KUBERNETES, minor) if minor else None

    def next_version(self, product: Product) -> str:
        """Empty if the present one is not known."""
        if self.release is None:
            return ""
        major, minor = self.release.kubernetes
        following = PlatformRelease(Product.KUBERNETES, (major, minor + 1))
        return dotted(following.minor if product is Product.KUBERNETES else following.openshift)


def dotted(minor: Minor) -> str:
    return f"{minor[0]}.{minor[1]}"
