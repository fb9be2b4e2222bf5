"""The metadata of every object in a namespace or cluster, read to see what a deletion takes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from kubyl_kube.concurrency import several_at_once
from kubyl_kube.errors import Forbidden, KubeError, NotServed
from kubyl_kube.objects import (
    Identity,
    Json,
    Resource,
    group_kind,
    namespace_of,
    owners_of,
    split_api_version,
    text_at,
    uid_of,
)
from kubyl_kube.source import Discovery, Source

WHOLE_CLUSTER = ""


def some_of(names: Sequence[str], most: int) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


class Census:
    """Kubernetes has no index of an owner's dependents, so every kind has to be listed."""

    def __init__(self, source: Source, discovery: Discovery) -> None:
        self._source = source
        # Events are many, hold nothing of a user's, and the garbage collector ignores them too.
        self._resources = {
            (r.group, r.kind): r
            for r in discovery.resources
            if (r.group, r.kind) not in (("", "Event"), ("events.k8s.io", "Event"))
        }
        self._failed = discovery.failed
        self._listed: set[tuple[Resource, str]] = set()
        self._unlisted: dict[tuple[Resource, str], KubeError] = {}
        self._found: dict[Identity, Json | KubeError | None] = {}
        self._uids: set[str] = set()
        self._dependents: dict[str, list[Json]] = defaultdict(list)
        self._contents: dict[str, list[Json]] = defaultdict(list)
        self._instances: dict[tuple[str, str], list[Json]] = defaultdict(list)

    async def read(self, namespaces: Iterable[str]) -> None:
        # The whole cluster comes first: a namespace is then asked only for what that refused.
        for namespace in sorted(set(namespaces)):
            wanted = [
                (resource, namespace)
                for resource in self._resources.values()
                if (resource.namespaced or not namespace)
                and not self._has(resource, namespace)
                and (resource, namespace) not in self._unlisted
            ]
            for objects in await several_at_once(wanted, self._list):
                for obj in objects:
                    self._add(obj)

    def _has(self, resource: Resource, namespace: str) -> bool:
        return not self._listed.isdisjoint({(resource, namespace), (resource, WHOLE_CLUSTER)})

    async def _list(self, what: tuple[Resource, str]) -> list[Json]:
        try:
            objects = await self._source.list_metadata(*what)
        except NotServed:
            objects = []  # Its CRD has gone since discovery.
        except KubeError as error:
            self._unlisted[what] = error
            return []
        self._listed.add(what)
        return objects

    def _add(self, obj: Json) -> None:
        self._found[Identity.of(obj)] = obj
        # OpenShift serves some objects under two kinds, as a Namespace is also a Project.
        if uid_of(obj) not in self._uids:
            self._uids.add(uid_of(obj))
            self._contents[namespace_of(obj)].append(obj)
            self._instances[group_kind(obj)].append(obj)
            for owner in owners_of(obj):
                self._dependents[text_at(owner, "uid")].append(obj)

    def dependents_of(self, owner: Json) -> list[Json]:
        """A namespaced owner counts only within its own namespace."""
        home = namespace_of(owner)
        return [obj for obj in self._dependents[uid_of(owner)] if home in ("", namespace_of(obj))]

    def contents_of(self, namespace: str) -> list[Json]:
        return self._contents[namespace]

    def instances_of(self, crd_name: str) -> list[Json]:
        kinds = (kind for kind, resource in self._resources.items() if str(resource) == crd_name)
        return [obj for kind in kinds for obj in self._instances[kind]]

    def resource_of(self, identity: Identity) -> Resource | None:
        return self._resources.get(identity[:2])

    def serves(self, crd_name: str) -> bool:
        return any(str(resource) == crd_name for resource in self._resources.values())

    def placed(self, identity: Identity) -> Identity:
        """`identity` without its namespace if its kind is cluster-scoped."""
        resource = self.resource_of(identity)
        return identity._replace(namespace="") if resource and not resource.namespaced else identity

    async def find(self, identity: Identity) -> Json | None:
        """In whichever version is served. Raises when it cannot tell."""
        identity = self.placed(identity)
        resource = self.resource_of(identity)
        if resource is None:
            for api_version, error in self._failed.items():
                if split_api_version(api_version)[0] == identity.group:
                    raise error
            return None
        if identity not in self._found and not self._has(resource, identity.namespace):
            ref = resource.ref(identity.name, identity.namespace)
            try:
                self._found[identity] = await self._source.find(ref)
            except KubeError as error:
                self._found[identity] = error
        if isinstance(found := self._found.get(identity), KubeError):
            raise found
        return found

    @property
    def gaps(self) -> list[str]:
        """A sentence for each thing that could not be read."""
        gaps, refused = [], defaultdict(list)
        for (resource, namespace), error in self._unlisted.items():
            if namespace and (resource, WHOLE_CLUSTER) in self._unlisted:
                continue
            where = f"in namespace {namespace}" if namespace else "across the cluster"
            if isinstance(error, Forbidden):
                refused[where].append(str(resource))
            else:
                gaps.append(f"Whether any {resource} would be deleted is unknown: {error}")
        gaps += [
            f"You may not list {some_of(sorted(kinds), 4)} {where},"
            " so whether any would be deleted is unknown."
            for where, kinds in refused.items()
        ]
        if self._listed or self._unlisted:
            gaps += [
                f"The API {api_version} did not answer, so whether its objects would be deleted is"
                f" unknown: {error}"
                for api_version, error in self._failed.items()
            ]
        return sorted(gaps)
