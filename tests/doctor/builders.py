"""Invented objects, for the states that no recording shows."""

from datetime import timedelta

from kubyl_kube.cache import Cache
from kubyl_kube.dump import Dump
from kubyl_kube.kinds import DEPLOYMENTS, PODS
from kubyl_kube.objects import format_time
from kubyl_tui.features.doctor import evidence
from kubyl_tui.features.doctor.examination import examine
from kubyl_tui.features.doctor.findings import Level
from kubyl_tui.olm import kinds
from tests.support import builders
from tests.support.screens import NOW


class WholeDump(Dump):
    """What it lacks does not exist, as on a cluster."""

    def is_complete(self, resource, namespace=""):
        return True

    async def pages(self, resource, namespace="", **selectors):
        if any(obj["kind"] == resource.kind for obj in self.objects()):
            async for page in super().pages(resource, namespace, **selectors):
                yield page


async def report_on(source, namespace=""):
    cache = Cache(source, namespace)
    await cache.load(evidence.ALWAYS)
    return await examine(cache)


async def findings_in(objects, namespace="", *, whole=True):
    dump = (WholeDump if whole else Dump)(objects)
    dump.taken_at = NOW
    return (await report_on(dump, namespace)).findings


def grave(findings):
    return [finding for finding in findings if finding.level != Level.INFO]


def ago(minutes):
    return format_time(NOW - timedelta(minutes=minutes))


def aged(minutes=60):
    return {"creationTimestamp": ago(minutes)}


def made(resource, name, namespace="", minutes=60, metadata=(), **parts):
    return builders.object_of(resource, name, namespace, aged(minutes) | dict(metadata), **parts)


def said(kind, message="", reason=""):
    return builders.condition(kind, "True", reason, message)


def catalog(name="shelf", namespace="olm", state="READY", minutes=60, metadata=()):
    metadata = aged(minutes) | dict(metadata)
    return builders.catalog_source(name, namespace, state, metadata=metadata, image="x")


def group(namespace="shop", name="main", **spec):
    return builders.operator_group(namespace, name=name, metadata=aged(), **spec)


def subscription(package, version="", *conditions, namespace="shop", minutes=60, **spec):
    status = {"conditions": list(conditions), "lastUpdated": ago(minutes)}
    status |= {"state": "AtLatestKnown"} if version else {}
    fields = {"channel": "stable", "source": "shelf", "metadata": aged(minutes)} | spec
    return builders.subscription(package, version, namespace, status=status, **fields)


def csv(package, version, phase="Succeeded", reason="", *, namespace="shop", minutes=60, **more):
    deployment = {"name": package, "spec": {"selector": {"matchLabels": {"role": "manager"}}}}
    spec = {
        "install": {"spec": {"deployments": [deployment]}},
        "customresourcedefinitions": {"owned": [{"name": f"{package}s.example.com"}]},
    } | more.pop("spec", {})
    status = {"reason": reason, "lastTransitionTime": ago(minutes)} | more
    if phase == "Replacing":
        status["conditions"] = [{"phase": "Succeeded"}]
    return builders.csv(
        package, version, namespace, phase, status=status, metadata=aged(minutes), **spec
    )


def running(package, *conditions, namespace="shop"):
    return [
        subscription(package, "1.0.0", *conditions, namespace=namespace),
        csv(package, "1.0.0", namespace=namespace),
    ]


def planned(subscription, version, phase, message="", steps=()):
    """A plan that takes the Subscription to that version."""
    name = f"{subscription['spec']['name']}.v{version}"
    subscription["status"] |= {"currentCSV": name, "installPlanRef": {"name": "install-x"}}
    spec = {"clusterServiceVersionNames": [name], "approved": True}
    status = {"phase": phase, "message": message, "plan": list(steps)}
    namespace = subscription["metadata"]["namespace"]
    return made(kinds.INSTALL_PLANS, "install-x", namespace, spec=spec, status=status)


def package(name, channels, source="shelf", home="olm"):
    """`channels` gives each one's versions, newest first."""
    listed = (builders.channel(name, *each) for each in channels.items())
    return builders.package_manifest(name, *listed, source=source, namespace=home)


def pod(owner, namespace="shop", labels=None, **status):
    metadata = {"labels": labels or {"role": "manager"}}
    return made(PODS, f"{owner}-5d9f-x2x2x", namespace, metadata=metadata, status=status)


def waiting(reason, message="", **more):
    state = {"waiting": {"reason": reason, "message": message}}
    return [{"name": "manager", "restartCount": 7, "state": state, **more}]


def deployment(name, *conditions):
    return made(DEPLOYMENTS, name, "shop", status={"conditions": list(conditions)})


def extension(name, *conditions, minutes=60):
    timed = [each | {"lastTransitionTime": ago(minutes)} for each in conditions]
    return builders.extension(name, "", "shop", conditions=timed, metadata=aged(minutes))


def cluster_catalog(*conditions):
    status = {"conditions": list(conditions)}
    return builders.cluster_catalog("rack", status=status, metadata=aged())
