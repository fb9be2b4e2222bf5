"""Invented Helm releases, stored as Helm stores them, with the objects that they have made."""

import gzip
from base64 import b64encode
from datetime import datetime, timedelta

import orjson

from kubyl_kube.kinds import CRDS, NAMESPACES
from kubyl_kube.objects import Json, format_time, new
from kubyl_tui.features.helm.manifest import Manifest
from kubyl_tui.features.helm.storage import DRIVERS
from kubyl_tui.features.helm.values import combined
from kubyl_tui.sandbox.sample_charts import CHARTS, SampleChart
from reconciler.ownership import with_data_encoded

_SHOP = {"replicas": 2, "auth": {"password": "open-sesame"}}
_Step = tuple[str, str, Json, float]
"""A revision's chart, status, values and age in hours."""
_HISTORIES: dict[tuple[str, str], list[_Step]] = {
    ("shop", "storefront"): [
        ("storefront 1.0.0", "superseded", {"replicas": 1}, 700),
        ("storefront 1.0.0", "superseded", _SHOP, 300),
        ("storefront 1.1.0", "deployed", _SHOP | {"greeting": "welcome"}, 50),
    ],
    ("shop", "mailroom"): [
        ("mailroom 5.2.0", "deployed", {}, 400),
        ("mailroom 5.3.0", "pending-upgrade", {}, 5),
    ],
    ("books", "library"): [("library 0.4.0", "deployed", {"replicas": 3}, 200)],
    ("books", "storefront"): [
        ("storefront 1.1.0", "deployed", {}, 100),
        ("storefront 2.0.0", "failed", {}, 26),
    ],
}
_DESCRIPTIONS = {
    "pending-upgrade": "Preparing upgrade",
    "failed": "Upgrade failed: context deadline exceeded",
}


def release_json(
    chart: SampleChart,
    namespace: str,
    name: str,
    number: int,
    status: str,
    values: Json,
    moment: datetime,
) -> Json:
    everything = combined(chart.values, values)
    manifest = "".join(
        f"---\n# Source: {chart.name}/{path}\n{chart.render(path, name, everything)}"
        for path in chart.files
        if path.startswith("templates/") and path.endswith(".yaml")
    )
    done = "Install complete" if number == 1 else "Upgrade complete"
    info = {
        "first_deployed": format_time(moment),
        "last_deployed": format_time(moment),
        "description": _DESCRIPTIONS.get(status, done),
        "status": status,
        "notes": chart.render("templates/NOTES.txt", name, everything),
    }
    templates = [
        {"name": p, "data": b64encode(t.encode()).decode()} for p, t in chart.files.items()
    ]
    return {
        "name": name,
        "info": info,
        "chart": {"metadata": chart.metadata, "templates": templates, "values": chart.values},
        "config": values,
        "manifest": manifest,
        "version": number,
        "namespace": namespace,
    }


def stored(release: Json, driver: str = "secret") -> Json:
    """The Secret or ConfigMap in which Helm would keep this revision."""
    name, number, info = release["name"], release["version"], release["info"]
    data = b64encode(gzip.compress(orjson.dumps(release), mtime=0))
    obj = new(DRIVERS[driver], f"sh.helm.release.v1.{name}.v{number}", release["namespace"])
    if driver == "secret":
        data, obj["type"] = b64encode(data), "helm.sh/release.v1"
    labels = {"owner": "helm", "name": name, "version": str(number), "status": info["status"]}
    labels["createdAt"] = f"{datetime.fromisoformat(info['last_deployed']).timestamp():.0f}"
    obj["metadata"] |= {"labels": labels, "creationTimestamp": info["last_deployed"]}
    return obj | {"data": {"release": data.decode()}}


def made_by(release: Json) -> list[Json]:
    name, namespace = release["name"], release["namespace"]
    objects = []
    for obj in Manifest.of(release["manifest"], namespace).objects.values():
        obj["metadata"] |= {
            "labels": {"app.kubernetes.io/managed-by": "Helm"},
            "annotations": {
                "meta.helm.sh/release-name": name,
                "meta.helm.sh/release-namespace": namespace,
            },
            "creationTimestamp": release["info"]["last_deployed"],
            **({} if obj["kind"] == CRDS.kind else {"namespace": namespace}),
        }
        objects.append(with_data_encoded(obj))
    return objects


def release_objects(now: datetime) -> list[Json]:
    objects = [new(NAMESPACES, name) for name in sorted({home for home, _ in _HISTORIES})]
    for (namespace, name), steps in _HISTORIES.items():
        for number, (chart, status, values, hours) in enumerate(steps, 1):
            moment = now - timedelta(hours=hours)
            release = release_json(CHARTS[chart], namespace, name, number, status, values, moment)
            objects += [stored(release), *(made_by(release) if status == "deployed" else [])]
    return objects
