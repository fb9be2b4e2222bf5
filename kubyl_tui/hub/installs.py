"""Where each package is installed, by OLM v0 or v1."""

from collections import defaultdict
from typing import NamedTuple

from kubyl_kube.cache import Cache
from kubyl_kube.objects import Key, name_of
from kubyl_tui.extensions import kinds as v1
from kubyl_tui.extensions.extension import Extension
from kubyl_tui.operators import queries
from kubyl_tui.operators.catalog_use import catalog_of
from kubyl_tui.operators.operator_rows import TONES, operators
from kubyl_tui.operators.status import Status
from widgets.tones import Tone

QUERIES = (
    queries.SUBSCRIPTIONS,
    queries.CSVS,
    queries.INSTALL_PLANS,
    queries.OPERATOR_GROUPS,
    v1.EXTENSIONS,
)


class Install(NamedTuple):
    olm: str
    namespace: str
    version: str
    status: str
    tone: Tone
    catalog: Key | None = None
    """None where nothing records it: a CSV with no Subscription, and every extension."""


def installs_by_package(cache: Cache) -> dict[str, list[Install]]:
    found = defaultdict(list)
    for op in operators(cache):
        status = "Installed" if op.status == Status.SUCCEEDED else op.status.value
        catalog = catalog_of(op.subscription) if op.subscription else None
        install = Install("v0", op.namespace, op.version, status, TONES[op.status], catalog)
        found[op.package].append(install)
    for each in map(Extension, sorted(cache.objects(v1.EXTENSIONS), key=name_of)):
        install = Install("v1", each.namespace, each.version, each.status.word, each.status.tone)
        found[each.package].append(install)
    return dict(found)
