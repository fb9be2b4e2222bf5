"""ClusterExtensions have no namespace of their own, so `-n` goes by the one they install into."""

from kubyl_kube.cache import Cache
from kubyl_tui.extensions.extension import Extension
from kubyl_tui.extensions.kinds import EXTENSIONS


def extensions_in(cache: Cache) -> list[Extension]:
    found = map(Extension, cache.objects(EXTENSIONS))
    return [each for each in found if cache.namespace in ("", each.namespace)]
