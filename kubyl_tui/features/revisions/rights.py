"""What RBAC must allow before the reconciler is turned on."""

from collections.abc import Iterable

from kubyl_kube.access import Permission
from kubyl_kube.changes import Create, Step
from kubyl_kube.kinds import LEASES
from reconciler import api
from reconciler.lease import LEASE


def to_reconcile(installing: Iterable[Step]) -> list[Permission]:
    """Its rights over the objects of a deployment show only as each is rolled out."""
    return [
        *(Permission("create", step.resource) for step in installing if isinstance(step, Create)),
        Permission("update", LEASES, LEASE.namespace, LEASE.name),
        Permission("create", api.OBJECT_SETS),
        Permission("update", api.OBJECT_SETS, subresource="status"),
        Permission("update", api.DEPLOYMENTS, subresource="status"),
    ]
