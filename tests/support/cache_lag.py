"""Quick lists come from the API server's cache, which can lag behind a test's last write."""

import pytest

from kubyl_kube.client import Client

TESTS_OF_LAG = ("kube", "faults")


@pytest.fixture(autouse=True)
def no_cache_lag(monkeypatch, request):
    """Without a resourceVersion, the server answers only once its cache has caught up."""
    send = Client._list

    def consistent(client, resource, namespace, query, metadata_only=False):
        return send(client, resource, namespace, query | {"resourceVersion": ""}, metadata_only)

    if request.path.parent.name not in TESTS_OF_LAG:
        monkeypatch.setattr(Client, "_list", consistent)
