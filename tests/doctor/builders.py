"""Invented objects, for the states that no recording shows."""

from datetime import timedelta

from kubyl_kube.cache import Cache
from kubyl_kube.dump import Dump
from kubyl_kube.kinds import DEPLOYMENTS, PODS
from kubyl_kube.objects import format_time, new
from kubyl_tui.features.doctor import evidence
from kubyl_tui.features.doctor.examination import examine
from kubyl_tui.features.doctor.findings import Level
from kubyl_tui.olm import kinds
from kubyl_tui.olm.v1.kinds import CLUSTER_CATALOGS, CLUSTER_EXTENSIONS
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


def made(resource, name, namespace="", minutes=60, metadata=(), **parts):
    obj = new(resource, name, namespace, **parts)
    obj["metadata"] |= {"creationTimestamp": ago(minutes), **dict(metadata)}
    return obj


def said(kind, message="", reason=""):
    return {"type": kind, "status": "True", "reason": reason, "message": message}


def catalog(name="shelf", namespace="olm", state="READY", **more):
    status = {"connectionState": {"lastObservedState": state}}
    return made(kinds.CATALOG_SOURCES, name, namespace, spec={"image": "x"}, status=status, **more)


def group(namespace="shop", name="main", **spec):
    return made(kinds.OPERATOR_GROUPS, name, namespace, spec=spec)


def subscription(package, version="", *conditions, namespace="shop", minutes=60, **spec):
    name = f"{package}.v{version}"
    status = {"conditions": list(conditions), "lastUpdated": ago(minutes)}
    if version:
        status |= {"installedCSV": name, "currentCSV": name, "state": "AtLatestKnown"}
    spec = {
        "name": package,
        "channel": "stable",
        "source": "shelf",
        "sourceNamespace": "olm",
    } | spec
    return made(kinds.SUBSCRIPTIONS, package, namespace, minutes, spec=spec, status=status)


def csv(package, version, phase="Succeeded", reason="", *, namespace="shop", minutes=60, **more):
    deployment = {"name": package, "spec": {"selector": {"matchLabels": {"role": "manager"}}}}
    spec = {
        "version": version,
        "install": {"spec": {"deployments": [deployment]}},
        "customresourcedefinitions": {"owned": [{"name": f"{package}s.example.com"}]},
    } | more.pop("spec", {})
    status = {"phase": phase, "reason": reason, "lastTransitionTime": ago(minutes)} | more
    if phase == "Replacing":
        status["conditions"] = [{"phase": "Succeeded"}]
    return made(kinds.CSVS, f"{package}.v{version}", namespace, minutes, spec=spec, status=status)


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
    listed = [
        {
            "name": channel,
            "currentCSV": f"{name}.v{versions[0]}",
            "entries": [{"name": f"{name}.v{version}"} for version in versions],
        }
        for channel, versions in channels.items()
    ]
    status = {"catalogSource": source, "catalogSourceNamespace": home, "channels": listed}
    status["defaultChannel"] = next(iter(channels))
    return new(kinds.PACKAGE_MANIFESTS, name, home, status=status)


def pod(owner, namespace="shop", labels=None, **status):
    metadata = {"labels": labels or {"role": "manager"}}
    return made(PODS, f"{owner}-5d9f-x2x2x", namespace, metadata=metadata, status=status)


def waiting(reason, message="", **more):
    state = {"waiting": {"reason": reason, "message": message}}
    return [{"name": "manager", "restartCount": 7, "state": state, **more}]


def deployment(name, *conditions):
    return made(DEPLOYMENTS, name, "shop", status={"conditions": list(conditions)})


def extension(name, *conditions, minutes=60):
    spec = {"namespace": "shop", "source": {"catalog": {"packageName": name}}}
    timed = [each | {"lastTransitionTime": ago(minutes)} for each in conditions]
    return made(CLUSTER_EXTENSIONS, name, "", minutes, spec=spec, status={"conditions": timed})


def cluster_catalog(*conditions):
    return made(CLUSTER_CATALOGS, "rack", status={"conditions": list(conditions)})
