"""Invented operators and packages that declare platform limits."""

import json

from kubyl_kube.dump import Dump
from kubyl_kube.kinds import DEPLOYMENTS
from kubyl_kube.objects import new
from kubyl_tui.features.readiness.releases import PlatformRelease, Product
from kubyl_tui.features.readiness.subjects import CLUSTER_UPGRADE, OLM_V1
from kubyl_tui.features.readiness.survey import Survey
from kubyl_tui.olm.platform import CLUSTER_VERSIONS
from kubyl_tui.olm.v1 import kinds as v1
from kubyl_tui.sandbox.catalog import workload
from kubyl_tui.shell.session import Session
from tests.fleet.worlds import operator
from tests.support import builders

RESOLVED, AUTHORED = "operatorframework.io/properties", "olm.properties"
MAX_KUBERNETES = "operatorhub.io/ui-metadata-max-k8s-version"


def limits(*values):
    return [{"type": "olm.maxOpenShiftVersion", "value": value} for value in values]


def resolved(*values, more=()):
    """As OLM annotates an installed CSV."""
    package = {"type": "olm.package", "value": {}}
    return {RESOLVED: json.dumps({"properties": [package, *limits(*values), *more]})}


def authored(*values):
    return {AUTHORED: json.dumps(limits(*values))}


def modes(*names):
    return [{"type": name, "supported": True} for name in names or ["AllNamespaces"]]


def installed(package, version, annotations=None, spec=None, planned=None, **options):
    """`planned` are the annotations of the version that is `waiting`."""
    objects = operator(package, version, **options)
    objects[1]["metadata"]["annotations"] = annotations or resolved()
    objects[1]["spec"] |= {"installModes": modes(), **(spec or {})}
    if planned:
        name = objects[0]["status"]["currentCSV"]
        lookup = {"identifier": name, "properties": planned[RESOLVED]}
        objects[2]["status"]["bundleLookups"] = [lookup]
    return objects


def channel(package, name, versions, annotations=None, **spec):
    """`versions` are its entries, the head first."""
    head = {"version": versions[0], "annotations": annotations or {}, "installModes": modes()}
    return builders.channel(package, name, versions, currentCSVDesc=head | spec)


def offered(package, *channels):
    return builders.package_manifest(package, *channels)


def openshift(version):
    return new(CLUSTER_VERSIONS, "version", status={"desired": {"version": version}})


def extension(package, version, annotations=None):
    """A ClusterExtension; with `annotations`, also the Deployment that carries them."""
    objects = [builders.extension(package, version, conditions=[builders.condition("Installed")])]
    if annotations is not None:
        objects.append(new(DEPLOYMENTS, package, "operators", spec=workload(package, "image")))
        objects[1]["spec"]["template"]["metadata"]["annotations"] = annotations
        owner = {v1.OWNER_KIND_LABEL: "ClusterExtension", v1.OWNER_NAME_LABEL: package}
        objects[1]["metadata"]["labels"] = owner
    return objects


def release(text):
    """`1.x` is Kubernetes, anything else OpenShift."""
    return PlatformRelease.parse(
        Product.KUBERNETES if text[:2] == "1." else Product.OPENSHIFT, text
    )


async def assessed(objects, target=None, version="v1.33.4"):
    """The rows for a target such as `4.21`, by name. No target is OLM v1."""
    source = objects if isinstance(objects, Dump) else Dump(objects, version=version)
    cache = Session(source, "sample").new_cache()
    Survey.of(cache).target = target and release(target)
    subject = CLUSTER_UPGRADE if target else OLM_V1
    await subject.load(cache)
    return {row.name: row for row in subject.rows(cache)}


def showcase():
    """An OpenShift 4.20 cluster with one operator for each thing that readiness can say."""
    needs = {"type": "olm.package.required", "value": {"packageName": "pantry"}}
    hook = {"webhookdefinitions": [{"type": "ValidatingAdmissionWebhook"}]}
    return [
        openshift("4.20.6"),
        *installed("granary", "3.8.2", resolved("4.20"), namespace="databases"),
        offered(
            "granary",
            channel("granary", "stable", ["3.9.0", "3.8.2"], authored("4.20")),
            channel("granary", "v4", ["4.0.0"], authored("4.22") | {"olm.skipRange": "<4.0.0"}),
        ),
        *installed("pantry", "1.2.0", {**resolved(), MAX_KUBERNETES: "1.33"}),
        offered("pantry", channel("pantry", "stable", ["1.3.0", "1.2.0"])),
        *installed("telegraph", "0.4.0", resolved("4.20", more=[needs])),
        offered(
            "telegraph",
            channel("telegraph", "stable", ["0.4.0"], installModes=modes("MultiNamespace")),
        ),
        *installed("lighthouse", "2.4.1", resolved("4.22"), hook),
        *installed("almanac", "0.9.0"),
        *extension("sundial", "1.0.0"),
    ]
