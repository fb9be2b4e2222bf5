"""Upgrades that OLM refuses by its own rules, each beside a near miss that it installs."""

from copy import deepcopy
from dataclasses import dataclass, field

from tests.review.invented import OLM, bundle, crd, rule, thing, version

RBAC = "rbac.authorization.k8s.io"
EVERYWHERE = ("AllNamespaces",)
KILN, GLAZE = "Kiln.v1.example.com", "Glaze.v1.example.com"


@dataclass
class Case:
    new: list
    blockers: str = ""
    warnings: str = ""
    old: list = field(default_factory=lambda: bundle("1.0.0", crd()))
    around: list = field(default_factory=list)
    """Other objects of the cluster. A case with none is decided by the bundles alone."""
    group: dict = field(default_factory=dict)
    """Merged into the operator's OperatorGroup."""


def upgrade(*files, **spec):
    return bundle("2.0.0", crd(), *files, **spec)


def edited(path, value, files=None):
    """An upgrade with one field of its CSV set, or for None taken out."""
    files = deepcopy(files or upgrade())
    *parents, last = (int(key) if key.isdigit() else key for key in path.split("/"))
    parent = files[0]
    for key in parents:
        parent = parent[key]
    parent[last] = value
    if value is None:
        del parent[last]
    return files


def hook(name="check", groups="example.com", resources="others", **more):
    rules = [{"apiGroups": [groups], "apiVersions": ["v1"], "operations": ["CREATE"]}]
    return {
        "type": "ValidatingAdmissionWebhook",
        "generateName": f"{name}.example.com",
        "deploymentName": "kiln",
        "containerPort": 443,
        "sideEffects": "None",
        "failurePolicy": "Ignore",
        "admissionReviewVersions": ["v1"],
        "rules": [rules[0] | {"resources": [resources]}],
    } | more


def hooked(*hooks, **spec):
    return upgrade(webhookdefinitions=list(hooks), **spec)


def converting(*names, modes=EVERYWHERE, **expected):
    conversion = hook(type="ConversionWebhook", conversionCRDs=list(names), rules=[])
    everywhere = {"spec": {"targetNamespaces": []}}
    old = bundle("1.0.0", crd(), modes=modes)
    return Case(hooked(conversion, modes=modes), old=old, group=everywhere, **expected)


def aggregated(relation="owned", deployment="kiln"):
    api = {"name": "heats", "group": "heat.example.com", "version": "v1", "kind": "Heat"}
    return upgrade(apiservicedefinitions={relation: [api | {"deploymentName": deployment}]})


def api_service(**labels):
    spec = {"group": "heat.example.com", "version": "v1"}
    spec |= {"groupPriorityMinimum": 100, "versionPriority": 100}
    name, metadata = "v1.heat.example.com", {"labels": labels}
    return thing("apiregistration.k8s.io/v1", "APIService", name, spec=spec, metadata=metadata)


def glaze(*versions, **names):
    names = {"kind": "Glaze", "plural": "glazes"} | names
    return crd(*versions, kind="Glaze", names=names)


def group(namespace, apis="", **spec):
    metadata = {"annotations": {"olm.providedAPIs": apis}}
    return thing(f"{OLM}/v1", "OperatorGroup", "group", namespace, spec=spec, metadata=metadata)


def rival(*targets, apis=GLAZE):
    return [group("shop", apis, targetNamespaces=list(targets), staticProvidedAPIs=True)]


def static(apis):
    return {key: group("works", apis, staticProvidedAPIs=True)[key] for key in ("metadata", "spec")}


def running(files, namespace="works"):
    csv = files[0] | {"status": {"phase": "Succeeded"}}
    csv["metadata"] = csv["metadata"] | {"namespace": namespace}
    return [csv, *files[1:]]


def requiring(api_version, name="glazes.example.com"):
    required = [{"name": name, "kind": "Glaze", "version": api_version}]
    return edited("spec/customresourcedefinitions/required", required)


def converted_by(service):
    address = {"service": {"namespace": "works", "name": service}}
    webhook = {"conversionReviewVersions": ["v1"], "clientConfig": address}
    versions = version(storage=False), version("v2")
    return crd(*versions, conversion={"strategy": "Webhook", "webhook": webhook})


INSTALL = "spec/install/spec"
DEPLOYMENT = f"{INSTALL}/deployments/0/spec"
DEPLOYED = upgrade()[0]["spec"]["install"]["spec"]["deployments"][0]
RENAMED = edited(
    f"{INSTALL}/deployments/0/name", "kiln.manager", hooked(hook(deploymentName="kiln.manager"))
)
DOUBLED = DEPLOYED | {"spec": DEPLOYED["spec"] | {"replicas": 2}}
AS_KILN = {"serviceAccountName": "kiln"}
METRICS = {"nonResourceURLs": ["/metrics"], "verbs": ["get"]}
SERVICE = thing("v1", "Service", "convert", spec={"ports": [{"port": 443}]})
UNSERVED = version("v1beta1", served=False, storage=False)
TWO_VERSIONS = crd(version("v2", storage=False), version())
SECOND = bundle("1.0.0", glaze(version(), version("v2", storage=False)), package="glazer")
SHOP = group("shop", targetNamespaces=["shop"])
AT_V2 = bundle("1.0.0", crd(version(), version("v2", storage=False)), package="potter")

CASES = {
    "plain": Case(upgrade()),
    "pod monitor": Case(
        upgrade(thing("monitoring.coreos.com/v1", "PodMonitor", "kiln")), "unsupported-kind"
    ),
    "role in v1beta1": Case(
        upgrade(thing(f"{RBAC}/v1beta1", "ClusterRole", "kiln", rules=[METRICS]))
    ),
    "budget in v1beta1": Case(
        upgrade(thing("policy/v1beta1", "PodDisruptionBudget", "kiln")),
        "removed-api",
        around=[SHOP],
    ),
    "CRD with no group": Case(requiring("v1", "glazes"), "crd-description"),
    "other strategy": Case(edited("spec/install/strategy", "helm"), "install-strategy"),
    "no deployments": Case(edited(f"{INSTALL}/deployments", None), "install-strategy"),
    "empty deployments": Case(edited(f"{INSTALL}/deployments", [])),
    "deployment twice": Case(
        edited(
            f"{INSTALL}/deployments",
            [DEPLOYED, DEPLOYED | {"spec": DEPLOYED["spec"] | {"replicas": 2}}],
        ),
        "install-strategy",
    ),
    "same deployment twice": Case(edited(f"{INSTALL}/deployments", [DEPLOYED, DEPLOYED])),
    "paused": Case(edited(f"{DEPLOYMENT}/paused", True), "install-strategy"),
    "long name": Case(
        edited("metadata/name", "kiln.v2.0.0-" + "x" * 52), "csv-name invalid-object"
    ),
    "mode twice": Case(
        upgrade(installModes=2 * upgrade()[0]["spec"]["installModes"]), "install-mode"
    ),
    "no rules": Case(edited(f"{INSTALL}/permissions/0/rules", None), "permission-invalid"),
    "no account": Case(
        edited(f"{INSTALL}/permissions/0/serviceAccountName", ""), "permission-invalid"
    ),
    "url in a namespace": Case(upgrade(local=[METRICS]), "invalid-object"),
    "url beside resources": Case(
        upgrade(cluster=[rule("get", "pods") | METRICS]), "invalid-object"
    ),
    "stray label in a selector": Case(edited(f"{DEPLOYMENT}/selector/app", "kiln")),
    "url in the cluster": Case(upgrade(cluster=[METRICS])),
    "rule with no group": Case(
        upgrade(local=[rule("get", "pods") | {"apiGroups": []}]), "invalid-object"
    ),
    "text as a number": Case(edited(f"{DEPLOYMENT}/replicas", "1"), "undecodable"),
    "number in a ConfigMap": Case(
        upgrade(thing("v1", "ConfigMap", "kiln", data={"port": 80})), "undecodable"
    ),
    "text in a ConfigMap": Case(upgrade(thing("v1", "ConfigMap", "kiln", data={"port": "80"}))),
    "two webhooks": Case(hooked(hook(), hook("again"))),
    "webhook twice": Case(hooked(hook(), hook(type="MutatingAdmissionWebhook")), "webhook-name"),
    "short webhook name": Case(hooked(hook(generateName="check.kiln")), "invalid-object"),
    "webhook on all groups": Case(hooked(hook(groups="*")), "webhook-rules"),
    "webhook on OLM": Case(hooked(hook(groups=OLM)), "webhook-rules"),
    "webhook on admission": Case(
        hooked(hook("a", "admissionregistration.k8s.io", "*")), "webhook-rules"
    ),
    "webhook on policies": Case(hooked(hook("a", "admissionregistration.k8s.io", "policies"))),
    "webhook with no server": Case(hooked(hook(deploymentName="absent")), "webhook-deployment"),
    "side effects": Case(hooked(hook(sideEffects="Some")), "invalid-object"),
    "no review versions": Case(hooked(hook(admissionReviewVersions=[])), "invalid-object"),
    "one port two targets": Case(hooked(hook(), hook("b", targetPort=9443)), "invalid-object"),
    "two ports": Case(hooked(hook(), hook("b", containerPort=444, targetPort=9443))),
    "dotted server": Case(RENAMED, "invalid-object"),
    "conversion": converting("kilns.example.com"),
    "conversion of nothing": converting(blockers="conversion-crd"),
    "conversion of a stranger": converting("kiln.example.com", blockers="conversion-crd"),
    "conversion beside modes": converting(
        "kilns.example.com", modes=("OwnNamespace", *EVERYWHERE), blockers="install-mode"
    ),
    "conversion by no Service": Case(
        bundle("2.0.0", converted_by("convert")), warnings="conversion-service"
    ),
    "conversion by its Service": Case(bundle("2.0.0", converted_by("convert"), SERVICE)),
    "APIService with no server": Case(aggregated(deployment="absent"), "apiservice-deployment"),
    "APIService taken": Case(aggregated(), "apiservice-owner", around=[api_service()]),
    "APIService down": Case(aggregated("required"), "required-apiservice", around=[api_service()]),
    "owned version unserved": Case(bundle("2.0.0", crd(version(), UNSERVED)), "owned-version"),
    "required version unserved": Case(
        requiring("v1beta1"), "required-crd", around=[glaze(version(), UNSERVED)]
    ),
    "required version served": Case(requiring("v1"), around=[glaze(version(), UNSERVED)]),
    "name clash in the bundle": Case(upgrade(glaze(shortNames=["kiln"])), "crd-name-clash"),
    "name clash on the cluster": Case(
        upgrade(glaze(shortNames=["ovens"])), "crd-name-clash", around=[crd(kind="Oven")]
    ),
    "kind clash on the cluster": Case(
        upgrade(glaze(listKind="Oven")), "crd-name-clash", around=[crd(kind="Oven")]
    ),
    "own short name": Case(upgrade(glaze(shortNames=["gl"])), around=[crd(kind="Oven")]),
    "API of a wide group": Case(upgrade(glaze()), "api-conflict", around=rival()),
    "API of a group that targets ours": Case(
        upgrade(glaze()), "api-conflict", around=rival("works")
    ),
    "API of a group that we target": Case(
        upgrade(glaze()),
        "api-conflict",
        around=rival("default"),
        group={"spec": {"targetNamespaces": ["shop"]}},
    ),
    "API of a separate group": Case(upgrade(glaze()), around=rival("shop")),
    "other version in a wide group": Case(
        upgrade(glaze()), around=rival(apis="Glaze.v2.example.com")
    ),
    "static group": Case(upgrade(glaze()), "static-group", group=static(KILN)),
    "static group that lists it": Case(upgrade(glaze()), group=static(f"{KILN}, {GLAZE}")),
    "CRD of a housemate": Case(upgrade(glaze()), "crd-owner", "crd-shared", around=running(SECOND)),
    "Deployment of a housemate": Case(
        edited(
            f"{INSTALL}/deployments/0/name",
            "glazer",
            edited(
                DEPLOYMENT,
                SECOND[0]["spec"]["install"]["spec"]["deployments"][0]["spec"] | {"replicas": 2},
            ),
        ),
        warnings="deployment-owner",
        around=running(SECOND),
    ),
    "version that another needs": Case(
        upgrade(),
        warnings="crd-shared",
        old=bundle("1.0.0", TWO_VERSIONS),
        around=[SHOP, running(AT_V2, "shop")[0]],
    ),
    "version that another keeps": Case(
        bundle("2.0.0", TWO_VERSIONS),
        old=bundle("1.0.0", TWO_VERSIONS),
        around=[SHOP, running(AT_V2, "shop")[0]],
    ),
    "account of the old CSV": Case(
        edited(
            f"{INSTALL}/permissions",
            [],
            edited(f"{INSTALL}/clusterPermissions", [], upgrade(pod=AS_KILN)),
        ),
        warnings="service-account-deleted",
    ),
}
