"""The sandbox's samples, with what every action needs to apply, and with values to keep secret."""

import json
from datetime import UTC, datetime

from kubyl_kube.documents import to_yaml
from kubyl_kube.kinds import CRDS, NAMESPACES, SECRETS
from kubyl_kube.objects import conditions_of, dig, format_time, key_of, mappings_at, new
from kubyl_tui.domain.masking import LAST_APPLIED
from kubyl_tui.features.install.unused_crds import MEMBER_OF
from kubyl_tui.features.revisions.storage import STORED_FOR_LABEL
from kubyl_tui.olm import kinds, plans
from kubyl_tui.sandbox import catalog
from kubyl_tui.sandbox.crds import olm_crds
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.sandbox.sample_extensions import extension_crds
from kubyl_tui.sandbox.samples import all_samples
from reconciler import api, crds
from tests.support import builders

IN_HELM = "open-sesame"
"""Among the values, and in the manifest, of a sample release."""
VALUES = (
    IN_HELM,
    *(f"planted-in-a-{place}" for place in ("bundle", "template", "file", "form", "refusal")),
    "planted-in-a-subscription",
)


def secret(name, namespace, value):
    return builders.secret(name, namespace, key=value)


def samples(now):
    objects = [*all_samples(now), *_leavings(), *_unresolvable(now)]
    config_maps = {key_of(obj): obj for obj in objects if obj["kind"] == "ConfigMap"}
    for obj in objects:
        if obj["kind"] == kinds.OPERATOR_CONDITIONS.kind and obj.get("spec"):
            override = {"type": "Upgradeable", "status": "False", "reason": "Held", "message": "-"}
            obj["spec"]["overrides"] = [override]
        elif obj["kind"] == kinds.SUBSCRIPTIONS.kind:
            obj["spec"]["config"] = {"env": [{"name": "KEY", "value": "planted-in-a-subscription"}]}
            obj["metadata"]["annotations"] = {LAST_APPLIED: json.dumps({"spec": obj["spec"]})}
        elif plans.awaits_approval(obj) and plans.steps_of(obj):
            _add_to_bundle(obj, config_maps)
        elif obj["kind"] in (api.DEPLOYMENTS.kind, api.OBJECT_SETS.kind):
            _add_to_phases(dig(obj, "spec", "template", "spec") or obj["spec"])
            for condition in conditions_of(obj):
                condition |= {"message": "-", "lastTransitionTime": format_time(now)}
    return objects


def _unresolvable(now):
    """Its repair saves the Subscription, and then deletes it."""
    spec = {"name": "orchard", "source": catalog.NAME, "sourceNamespace": catalog.NAMESPACE}
    failed = {"type": "ResolutionFailed", "status": "True", "reason": "ConstraintsNotSatisfiable"}
    failed["message"] = "constraints not satisfiable: subscription orchard exists"
    status = {"conditions": [failed], "lastUpdated": format_time(now)}
    return [
        new(NAMESPACES, "abandoned"),
        new(kinds.OPERATOR_GROUPS, "all", "abandoned", spec={}),
        new(kinds.SUBSCRIPTIONS, "orchard", "abandoned", spec=spec, status=status),
        *(
            builders.install_plan(name, [], "olm", phase, generation=at, approval="Manual")
            for at, (name, phase) in enumerate([("old", "RequiresApproval"), ("new", "Complete")])
        ),
    ]


def _leavings():
    unused = secret("unused", api.SYSTEM_NAMESPACE, "planted-in-a-template")
    unused["metadata"]["labels"] = {STORED_FOR_LABEL: "gone"}
    schema = {"openAPIV3Schema": {"type": "object"}}
    spec = {
        "group": "gone.example.com",
        "scope": "Namespaced",
        "names": {"kind": "Relic", "plural": "relics"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    crd = new(CRDS, "relics.gone.example.com", spec=spec)
    crd["metadata"]["labels"] = {f"{MEMBER_OF}gone.operators": ""}
    return [new(NAMESPACES, api.SYSTEM_NAMESPACE), unused, crd]


def _add_to_bundle(plan, config_maps):
    step = plans.steps_of(plan)[0]
    reference = plans.manifest_of(step)
    bundle = config_maps[reference["namespace"], reference["name"]]
    bundle.setdefault("data", {})["key.yaml"] = to_yaml(secret("key", "", "planted-in-a-bundle"))
    named = {"group": "", "version": "v1", "kind": SECRETS.kind, "name": "key"}
    plan["status"]["plan"].append(step | {"resource": step["resource"] | named})


def _add_to_phases(spec):
    manifest = secret("key", "default", "planted-in-a-template")
    entry = {"type": "InlineManifest", "inlineManifest": manifest}
    mappings_at(spec, "phases")[-1]["objects"].append(entry)


async def fill(client):
    objects = samples(datetime.now(UTC))  # This also puts a catalog in the test's own cache.
    if not await client.find(CRDS.ref(str(kinds.SUBSCRIPTIONS))):
        every_crd = [*olm_crds(), *crds.manifests(), *extension_crds()]
        await load_objects(client, [*every_crd, *objects], apply=True)
