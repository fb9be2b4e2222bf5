import pytest

from kubyl_tui.domain.findings import Unread
from kubyl_tui.olm.paths.path import StopCause
from kubyl_tui.olm.paths.v1 import extension_path
from kubyl_tui.olm.v1.contents import ClusterCatalog
from kubyl_tui.olm.v1.extension import Extension, Installed
from tests.extensions.builders import indexed
from tests.lookahead.graphs import package

CHAIN = "1.0.0; 1.1.0; 2.0.0"


def walk(stable, to, installed="1.0.0", catalogs=("demo",), **asked):
    packages = indexed(package("kite", stable=stable, fast="3.0.0"))
    source = {"catalog": {"packageName": "kite", "channels": ["stable"], **asked}}
    extension = Extension({"metadata": {"name": "kite"}, "spec": {"source": source}})
    if installed:
        extension = extension.once_at(Installed(f"kite.v{installed}", installed))
    offered = [
        (ClusterCatalog({"metadata": {"name": n}}, packages), packages["kite"]) for n in catalogs
    ]
    path = extension_path(extension, offered, to)
    hops = " ".join(f"{hop.edge}:{hop.bundle.version}" for hop in path.hops)
    return hops, path.stop and path.stop.cause


CASES = {
    "a skipped entry counts": (
        ("1.0.0; 1.1.0; 2.0.0 skips=1.1.0", "head"),
        {},
        ("replaces:1.1.0 replaces:2.0.0", None),
    ),
    "the highest wins": (
        ("1.0.0; 2.0.0 range=<1.1.0; 1.5.0 range=<1.1.0", "head"),
        {},
        ("replaces:2.0.0", None),
    ),
    "a pin can name a version that a range jumps": (
        ("1.0.0; 1.1.0; 2.0.0 range=<2.0.0", "1.1.0"),
        {},
        ("replaces:1.1.0", None),
    ),
    "pins go round a dead end": (
        ("1.0.0; 1.5.0; 1.1.0 replaces=1.0.0; 2.0.0", "2.0.0"),
        {},
        ("replaces:1.1.0 replaces:2.0.0", None),
    ),
    "a target lifts the pin": (
        (CHAIN, "head"),
        {"version": "1.0.0"},
        ("replaces:1.1.0 replaces:2.0.0", None),
    ),
    "with no target the spec decides": (
        (CHAIN, None),
        {"version": "1.x"},
        ("replaces:1.1.0", None),
    ),
    "a pin two hops on": ((CHAIN, None), {"version": "2.0.0"}, ("", StopCause.UNRESOLVABLE)),
    "no edge": (
        ("1.0.0; 1.1.0; 2.0.0 replaces=", "head"),
        {},
        ("replaces:1.1.0", StopCause.NO_EDGE),
    ),
    "another channel": ((CHAIN, "3.0.0"), {"installed": "2.0.0"}, ("", StopCause.OFF_PATH)),
    "no way back": ((CHAIN, "1.0.0"), {"installed": "2.0.0"}, ("", StopCause.OFF_PATH)),
    "self-certified": (
        (CHAIN, "1.0.0"),
        {"installed": "2.0.0", "upgradeConstraintPolicy": "SelfCertified"},
        ("selfCertified:1.0.0", None),
    ),
    "a first install": ((CHAIN, "1.1.0"), {"installed": ""}, ("install:1.1.0", None)),
    "catalogs that tie": ((CHAIN, "head"), {"catalogs": "ab"}, ("", StopCause.UNRESOLVABLE)),
    "no catalog": ((CHAIN, "head"), {"catalogs": ""}, ("", StopCause.UNRESOLVABLE)),
}


@pytest.mark.parametrize(("given", "options", "expected"), CASES.values(), ids=CASES)
def test_the_path_of_an_extension(given, options, expected):
    assert walk(*given, **options) == expected


def test_an_unread_catalog_makes_the_path_unknown():
    assert extension_path(Extension({}), Unread("403"), "head").stop.cause == StopCause.UNKNOWN
