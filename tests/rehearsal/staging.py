"""Puts an invented upgrade on a real API server, in a namespace of its own."""

from copy import deepcopy

from kubyl_kube import kinds
from kubyl_tui.olm.bundles.bundle import Bundle
from kubyl_tui.olm.rendering.placement import Placement
from kubyl_tui.olm.rendering.plan import writes_of
from tests.review.invented import only, waiting
from tests.support.builders import object_of


def as_bundle(files):
    return Bundle.of("test", [("file", each) for each in files])


def granted(roles, name, namespace, rules, subject):
    bindings = kinds.ROLE_BINDINGS if namespace else kinds.CLUSTER_ROLE_BINDINGS
    reference = {"apiGroup": roles.group, "kind": roles.kind, "name": name}
    return [
        object_of(roles, name, namespace, rules=list(rules)),
        object_of(bindings, name, namespace, roleRef=reference, subjects=[subject]),
    ]


def staged(name, case):
    """The old version as OLM leaves it, and a plan for the new one."""
    old, new = deepcopy((case.old, case.new))
    for files in (old, new):
        del files[0]["spec"]["install"]["spec"]["clusterPermissions"]
    objects = waiting((old[:1], new), namespace=name)
    earlier = waiting(([], old), namespace=name, generation=1)
    only(earlier, "InstallPlan")["status"]["phase"] = "Complete"
    objects += [only(earlier, "InstallPlan"), only(earlier, "ConfigMap")]
    subscription, group = only(objects, "Subscription"), only(objects, "OperatorGroup")
    subscription["spec"]["config"] = case.config
    only(objects, "Namespace")["metadata"]["labels"] = case.labels
    if case.rights:
        group["spec"]["serviceAccountName"] = "installer"
        subject = {"kind": "ServiceAccount", "name": "installer", "namespace": name}
        objects += granted(kinds.ROLES, "installer", name, case.rights, subject)
    writes = writes_of(as_bundle(old), Placement(name, subscription, group))
    there = [each | {"metadata": each["metadata"] | {"namespace": name}} for each in case.there]
    account = object_of(kinds.SERVICE_ACCOUNTS, "default", name)
    return [*objects, account, *(write.body for write in writes[1:]), *there]
