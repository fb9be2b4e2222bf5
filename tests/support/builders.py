"""Kubernetes and OLM objects for tests. Only what is asked for is set.

In the OLM builders, further keywords are fields of `spec`; `status` and `metadata` are merged in.
"""

from base64 import b64encode

from kubyl_kube.kinds import CONFIG_MAPS, SECRETS
from kubyl_kube.objects import new
from kubyl_tui.olm import kinds
from kubyl_tui.olm.v1.kinds import CLUSTER_CATALOGS, CLUSTER_EXTENSIONS


def manifest(api_version, kind, name, namespace="", metadata=(), **fields):
    place = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": place | dict(metadata), **fields}


def object_of(resource, name, namespace="", metadata=(), **fields):
    obj = new(resource, name, namespace, **fields)
    obj["metadata"].update(metadata)
    return obj


def encoded(data):
    return b64encode(data if isinstance(data, bytes) else data.encode()).decode()


def config_map(name, namespace="default", metadata=(), **data):
    return object_of(CONFIG_MAPS, name, namespace, metadata, data=data)


def secret(name, namespace="default", metadata=(), **values):
    data = {key: encoded(value) for key, value in values.items()}
    return object_of(SECRETS, name, namespace, metadata, data=data)


def deployment_spec(name, image="example.invalid/app", container="main", **container_fields):
    pod = {"containers": [{"name": container, "image": image, **container_fields}]}
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    return {"selector": {"matchLabels": {"app": name}}, "template": template}


def condition(kind, status="True", reason="", message="", **more):
    return {"type": kind, "status": str(status), "reason": reason, "message": message, **more}


def _olm_object(resource, name, namespace, metadata, spec, status):
    parts = {"status": dict(status)} if status else {}
    return object_of(resource, name, namespace, metadata, spec=spec, **parts)


def subscription(package, version="", namespace="operators", *, status=(), metadata=(), **spec):
    """With a `version`, that version is installed."""
    name = f"{package}.v{version}"
    installed = {"installedCSV": name, "currentCSV": name} if version else {}
    spec = {"name": package, "source": "samples", "sourceNamespace": "olm"} | spec
    status = installed | dict(status)
    return _olm_object(kinds.SUBSCRIPTIONS, package, namespace, metadata, spec, status)


def csv(
    package, version, namespace="operators", phase="Succeeded", *, status=(), metadata=(), **spec
):
    spec, status = {"version": version} | spec, {"phase": phase} | dict(status)
    return _olm_object(kinds.CSVS, f"{package}.v{version}", namespace, metadata, spec, status)


def install_plan(
    name, csvs, namespace="operators", phase="RequiresApproval", *, status=(), metadata=(), **spec
):
    """`csvs` are names, such as `kiln.v1.0.0`."""
    approved = phase != "RequiresApproval"
    spec = {"clusterServiceVersionNames": list(csvs), "approved": approved} | spec
    status = {"phase": phase} | dict(status)
    return _olm_object(kinds.INSTALL_PLANS, name, namespace, metadata, spec, status)


def operator_group(namespace, *targets, name="", status=(), metadata=(), **spec):
    """With no targets, it watches every namespace."""
    spec |= {"targetNamespaces": list(targets)} if targets else {}
    return _olm_object(kinds.OPERATOR_GROUPS, name or namespace, namespace, metadata, spec, status)


def catalog_source(name="samples", namespace="olm", state="READY", *, metadata=(), **spec):
    status = {"connectionState": {"lastObservedState": state}} if state else {}
    return _olm_object(kinds.CATALOG_SOURCES, name, namespace, metadata, spec, status)


def channel(package, name, versions, **fields):
    """A PackageManifest's channel. `versions` are its entries, the head first."""
    entries = [{"name": f"{package}.v{version}", "version": version} for version in versions]
    return {"name": name, "currentCSV": entries[0]["name"], "entries": entries, **fields}


def package_manifest(package, *channels, source="samples", namespace="olm", metadata=()):
    """The first channel is the default."""
    status = {"catalogSource": source, "catalogSourceNamespace": namespace}
    status |= {"defaultChannel": channels[0]["name"], "channels": list(channels)}
    return object_of(kinds.PACKAGE_MANIFESTS, package, namespace, metadata, status=status)


def extension(
    package, installed="", namespace="operators", *, conditions=(), metadata=(), **catalog
):
    """A ClusterExtension with the version `installed`. Keywords go to `spec.source.catalog`."""
    source = {"sourceType": "Catalog", "catalog": {"packageName": package, **catalog}}
    status = {"conditions": list(conditions)}
    if installed:
        status["install"] = {"bundle": {"name": f"{package}.v{installed}", "version": installed}}
    spec = {"namespace": namespace, "source": source}
    return _olm_object(CLUSTER_EXTENSIONS, package, "", metadata, spec, status)


def cluster_catalog(name, image="example.invalid/catalog:1", *, status=(), metadata=(), **spec):
    spec = {"source": {"type": "Image", "image": {"ref": image}}} | spec
    return _olm_object(CLUSTER_CATALOGS, name, "", metadata, spec, status)
