"""Invented upgrades, one for each way in which a write is refused, passes or destroys."""

from copy import deepcopy
from dataclasses import dataclass, field

from kubyl_kube import kinds
from tests.review.invented import bundle, crd, record, rule, version
from tests.review.rule_cases import hook
from tests.support.builders import config_map, manifest, object_of, secret

PASSWORD = "tr0ub4dor-and-3"
ENFORCE = "pod-security.kubernetes.io/enforce"
HARDENED = {
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "runAsNonRoot": True,
    "seccompProfile": {"type": "RuntimeDefault"},
}


@dataclass(frozen=True)
class Case:
    new: list
    check: str = ""
    """The one check that finds something. Empty for an upgrade that is clean."""
    words: str = ""
    level: str = "blocker"
    old: list = field(default_factory=lambda: bundle("1.0.0"))
    there: tuple = ()
    """Other objects of the namespace."""
    edits: tuple = ()
    """Merge patches, each with the kind and name of an installed object."""
    labels: dict = field(default_factory=dict)
    config: dict = field(default_factory=dict)
    rights: tuple = ()
    """The rules of the OperatorGroup's ServiceAccount, if it has one."""
    by_bundles: bool = False
    """The two bundles alone decide it."""
    by_server: bool = False
    """Only a dry run finds it."""


def csv(number, *files, deployment=(), container=(), **more):
    files = deepcopy(bundle(number, *files, **more))
    spec = files[0]["spec"]["install"]["spec"]["deployments"][0]["spec"]
    spec["template"]["spec"]["containers"][0].update(container)
    spec.update(deployment)
    return files


def new(*files, **more):
    return csv("2.0.0", *files, **more)


def shipped(before, after, *expected, **more):
    return Case(new(after), *expected, old=bundle("1.0.0", before), **more)


def service(name="metrics", port=(), **spec):
    return object_of(kinds.SERVICES, name, spec={"ports": [{"port": 80, **dict(port)}], **spec})


def binding(role, *users):
    subjects = [{"kind": "User", "name": user, "apiGroup": kinds.ROLES.group} for user in users]
    reference = {"apiGroup": kinds.ROLES.group, "kind": "Role", "name": role}
    return object_of(kinds.ROLE_BINDINGS, "readers", roleRef=reference, subjects=subjects)


def priority(name, value):
    return object_of(kinds.PRIORITY_CLASSES, name, value=value)


def quota(name, hard, used):
    status = {"hard": {name: hard}, "used": {name: used}}
    return object_of(kinds.RESOURCE_QUOTAS, "limits", spec={"hard": {name: hard}}, status=status)


def schema(kind, **fields):
    return crd(version(spec=record(**fields)), kind=kind)


def relabelled():
    files = new()
    spec = files[0]["spec"]["install"]["spec"]["deployments"][0]["spec"]
    spec["selector"] = {"matchLabels": {"name": "kiln"}}
    spec["template"]["metadata"] = {"labels": {"name": "kiln"}}
    return files


def with_columns():
    column = {"name": "Size", "type": "integer", "JSONPath": ".spec.size"}
    return crd(version() | {"additionalPrinterColumns": [column]}, kind="Tong")


def policy(name, group, resource, operation, **check):
    """It holds in the namespace of the case with that name."""
    api = "admissionregistration.k8s.io/v1"
    matched = {"apiGroups": [group], "apiVersions": ["v1"], "resources": [resource]}
    match = {
        "resourceRules": [matched | {"operations": [operation]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
    }
    spec = {"matchConstraints": match, "validations": [check]}
    bound = {"policyName": name, "validationActions": ["Deny"]}
    return (
        manifest(api, "ValidatingAdmissionPolicy", name, spec=spec),
        manifest(api, "ValidatingAdmissionPolicyBinding", name, spec=bound),
    )


def renamed():
    files = new()
    files[0]["spec"]["install"]["spec"]["deployments"][0]["name"] = "kiln-manager"
    return files


def sealed(**data):
    return config_map("settings", **data) | {"immutable": True}


IMMUTABLE, INVALID = "immutable-field", "invalid-object"
CPU = {"resources": {"requests": {"cpu": "600m"}}}
EVERYTHING = rule("*", "*", "*")
INSTALLING = (
    rule("create get update patch", "serviceaccounts deployments", "* apps"),
    rule("create", "clusterserviceversions roles rolebindings", "*"),
)
RECREATE = {"strategy": {"type": "Recreate"}}
MOUNT = {"volumeMounts": [{"name": "certs", "mountPath": "/certs"}]}
FIXED_PORT = service(type="NodePort", port={"nodePort": 30080})
ACCOUNT = object_of(kinds.SERVICE_ACCOUNTS, "firing")

CASES = {
    "nothing": Case(new()),
    "selector": Case(relabelled(), IMMUTABLE, "from app=kiln to name=kiln", by_bundles=True),
    "headless": shipped(
        service(), service(clusterIP="None"), IMMUTABLE, "to None", by_bundles=True
    ),
    "no-longer-headless": shipped(service(clusterIP="None"), service()),
    "sealed": shipped(sealed(a="1"), sealed(a="2"), IMMUTABLE, "immutable: true", by_bundles=True),
    "sealed-alike": shipped(sealed(a="1"), sealed(a="1")),
    "role-ref": shipped(binding("a"), binding("b"), IMMUTABLE, "from a to b", by_bundles=True),
    "priority": shipped(
        priority("hot", 1), priority("hot", 2), IMMUTABLE, "value", by_bundles=True
    ),
    "secret-type": shipped(
        secret("login", password=PASSWORD),
        secret("login", password=PASSWORD) | {"type": "kubernetes.io/basic-auth"},
        *(IMMUTABLE, "from Opaque"),
        by_bundles=True,
    ),
    "fixed-node-port": shipped(
        FIXED_PORT, FIXED_PORT, "address-taken", "nodePort", by_bundles=True
    ),
    "saved-from-a-cluster": Case(
        new(config_map("settings", metadata={"resourceVersion": "7"})),
        *(INVALID, "resourceVersion"),
        by_bundles=True,
    ),
    "no-volume": Case(new(container=MOUNT), INVALID, "volumeMounts[0].name", by_bundles=True),
    "volume-from-config": Case(
        new(container=MOUNT), config={"volumes": [{"name": "certs", "emptyDir": {}}]}
    ),
    "config-mounts-what-goes": Case(
        new(),
        *(INVALID, "volumeMounts[0].name"),
        old=bundle("1.0.0", pod={"volumes": [{"name": "certs", "emptyDir": {}}]}),
        config=MOUNT,
    ),
    "long-port-name": Case(
        new(container={"ports": [{"name": "prometheus-metrics", "containerPort": 80}]}),
        *(INVALID, "ports[0].name"),
        by_bundles=True,
    ),
    "request-over-limit": Case(
        new(container={"resources": {"requests": {"cpu": 2}, "limits": {"cpu": 0.5}}}),
        *(INVALID, "resources.requests"),
        by_bundles=True,
    ),
    "unnamed-ports": Case(
        new(service(ports=[{"port": 80}, {"port": 81}])), INVALID, "spec.ports", by_bundles=True
    ),
    "untyped-field": Case(new(schema("Peel", depth={})), INVALID, "[depth].type", by_bundles=True),
    "bad-default": Case(
        new(schema("Rake", depth={"type": "integer", "maximum": 3, "default": 4})),
        *(INVALID, "[depth].default"),
        by_bundles=True,
    ),
    "bad-cel": Case(
        new(
            schema(
                "Sieve", depth={"type": "integer", "x-kubernetes-validations": [{"rule": "self.x"}]}
            )
        ),
        *(INVALID, "x-kubernetes-validations"),
        by_server=True,
    ),
    "go-ignores-case": Case(new(with_columns(), container={"noSuchField": 1})),
    "file-names-another-namespace": Case(new(config_map("settings", "elsewhere"))),
    "old-rbac-version": Case(
        new(manifest("rbac.authorization.k8s.io/v1beta1", "Role", "reader", rules=[]))
    ),
    "webhook": Case(new(webhookdefinitions=[hook()])),
    "no-account": Case(new(pod={"serviceAccountName": "firing"}), "missing-object", "firing"),
    "account-is-shipped": Case(new(ACCOUNT, pod={"serviceAccountName": "firing"})),
    "account-is-there": Case(new(pod={"serviceAccountName": "firing"}), there=(ACCOUNT,)),
    "no-priority": Case(new(pod={"priorityClassName": "cold"}), "missing-object", "cold"),
    "priority-is-shipped": Case(new(priority("warm", 1), pod={"priorityClassName": "warm"})),
    "no-config-map": Case(
        new(container={"envFrom": [{"configMapRef": {"name": "glaze"}}]}),
        *("missing-object", "glaze", "warning"),
    ),
    "unhardened-with-a-new-account": Case(
        new(ACCOUNT, pod={"serviceAccountName": "firing"}),
        *("pod-security", "allowPrivilegeEscalation"),
        labels={ENFORCE: "restricted"},
    ),
    "hardened": Case(new(container={"securityContext": HARDENED}), labels={ENFORCE: "restricted"}),
    "host-port": Case(
        new(container={"ports": [{"containerPort": 80, "hostPort": 80}]}),
        *("pod-security", "hostPort"),
        labels={ENFORCE: "baseline"},
    ),
    "quota-for-one-of-two": Case(
        new(service("a"), service("b")), "quota", "services=1", there=(quota("services", "1", "0"),)
    ),
    "quota-is-full-of-its-own": shipped(
        service(), service(), "quota", "services=1", there=(quota("services", "1", "1"),)
    ),
    "no-room-to-surge": Case(
        new(container=CPU),
        *("quota", "requests.cpu=1"),
        old=csv("1.0.0", container=CPU),
        there=(quota("requests.cpu", "1", "600m"),),
    ),
    "old-pod-makes-room": Case(
        new(container=CPU, deployment=RECREATE),
        old=csv("1.0.0", container=CPU),
        there=(quota("requests.cpu", "1", "600m"),),
    ),
    "quota-wants-limits": Case(
        new(), "quota", "limits.cpu", there=(quota("limits.cpu", "1", "0"),)
    ),
    "limit-range": Case(
        new(container={"resources": {"limits": {"memory": "2Gi"}}}),
        *("quota", "1Gi"),
        there=(
            object_of(
                kinds.LIMIT_RANGES,
                "small",
                spec={"limits": [{"type": "Container", "max": {"memory": "1Gi"}}]},
            ),
        ),
    ),
    "policy": Case(
        new(config_map("denied", login=PASSWORD)),
        *("admission-denied", "no passwords: (withheld)"),
        there=policy(
            *("policy", "", "configmaps", "CREATE"),
            expression="object.metadata.name != 'denied'",
            messageExpression="'no passwords: ' + object.data.login",
        ),
        by_server=True,
    ),
    "no-bare-pods": Case(
        new(),
        there=policy(
            *("no-bare-pods", "", "pods", "CREATE"),
            expression="object.metadata.ownerReferences[0].kind == 'ReplicaSet'",
        ),
    ),
    "renamed": Case(renamed()),
    "renamed-undeletable": Case(
        *(renamed(), "deletion-denied", "may keep running", "warning"),
        there=policy("renamed-undeletable", "apps", "deployments", "DELETE", expression="false"),
        by_server=True,
    ),
    "scoped": Case(new(), rights=INSTALLING),
    "scoped-without-services": Case(
        new(service()), "account-rights", "may not create services", rights=INSTALLING
    ),
    "scoped-escalates": Case(
        new(local=[rule("get", "pods")]), "account-rights", "lacks: get pods", rights=INSTALLING
    ),
    "scoped-may-escalate": Case(
        new(local=[rule("get", "pods")]), rights=(*INSTALLING, rule("escalate bind", "roles", "*"))
    ),
    "scoped-webhook": Case(
        new(webhookdefinitions=[hook()]), "account-rights", "kube-system", rights=(EVERYTHING,)
    ),
    "users-config-map": Case(
        new(config_map("settings", level="info")),
        *("object-overwritten", "data.login", "warning"),
        there=(config_map("settings", login=PASSWORD),),
    ),
    "users-secret": Case(
        new(secret("login", password="changeme")),
        *("object-overwritten", "data.password", "warning"),
        there=(secret("login", password=PASSWORD),),
    ),
    "new-defaults": shipped(config_map("settings", a="1", b="1"), config_map("settings", a="2")),
    "edited-config-map": shipped(
        *[config_map("settings", level="info")] * 2,
        *("edits-overwritten", "data.level", "warning"),
        edits=((kinds.CONFIG_MAPS, "settings", {"data": {"level": PASSWORD}}),),
    ),
    "added-subject": shipped(
        *[binding("a", "ann")] * 2,
        *("edits-overwritten", "subjects[bob]", "warning"),
        edits=((kinds.ROLE_BINDINGS, "readers", binding("a", "ann", "bob")),),
    ),
    "exposed-service": shipped(
        *(service(), service(), "edits-overwritten", "spec.type", "warning"),
        edits=((kinds.SERVICES, "metrics", {"spec": {"type": "LoadBalancer"}}),),
    ),
    "pull-secret": Case(
        new(),
        *("edits-overwritten", "imagePullSecrets[mirror]", "warning"),
        edits=((kinds.SERVICE_ACCOUNTS, "kiln", {"imagePullSecrets": [{"name": "mirror"}]}),),
    ),
    "annotated-account": Case(
        new(), edits=((kinds.SERVICE_ACCOUNTS, "kiln", {"metadata": {"annotations": {"a": "b"}}}),)
    ),
    "scaled-down": Case(
        new(),
        *("edits-overwritten", "spec.replicas", "warning"),
        edits=((kinds.DEPLOYMENTS, "kiln", {"spec": {"replicas": 0}}),),
    ),
    "no-longer-shipped": Case(new(), old=bundle("1.0.0", config_map("glaze"))),
    "no-longer-shipped-but-used": Case(
        new(container={"envFrom": [{"configMapRef": {"name": "glaze"}}]}),
        *("object-deleted", "glaze", "warning"),
        old=bundle("1.0.0", config_map("glaze")),
        by_bundles=True,
    ),
    "isolates-every-pod": Case(
        new(manifest("networking.k8s.io/v1", "NetworkPolicy", "all", spec={"podSelector": {}})),
        *("object-reach", "every pod", "warning"),
        by_bundles=True,
    ),
    "default-priority": Case(
        new(priority("usual", 1) | {"globalDefault": True}),
        *("object-reach", "Every new pod", "warning"),
        by_bundles=True,
    ),
    "configured": Case(
        new(container={"imagePullPolicy": "Always"}),
        config={
            "env": [{"name": "TOKEN", "value": PASSWORD}],
            "resources": {"limits": {"cpu": "0.5"}},
            "tolerations": [{"key": "hot", "operator": "Exists"}],
        },
    ),
}
