"""Reads a dump that another tool made, such as a must-gather.

If a file's path names its kind, the file is parsed only when that kind is asked for.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from pathlib import Path

from kubyl_kube import limits
from kubyl_kube.archives import ArchiveMember, Progress, Unpacking
from kubyl_kube.documents import decode_text, is_document_name, unzipped
from kubyl_kube.dump import Dump
from kubyl_kube.dump_index import KIND, IndexedDump, is_index
from kubyl_kube.dump_layout import Place, place_of, plurals_of, shortened, support_place
from kubyl_kube.dump_objects import Copies, Fault, Parsed, objects_in, times_in, without_labelled
from kubyl_kube.errors import BadInput, KubeError, NotFound, NotInDump
from kubyl_kube.objects import (
    Json,
    Ref,
    Resource,
    group_kind,
    key_of,
    keyed,
    labels_of,
    mappings_at,
    parse_time,
    split_api_version,
    text_at,
)
from kubyl_kube.selectors import needed_words
from kubyl_kube.source import PartlyRead

_TIMESTAMP = "timestamp"
_DISCOVERY = ("/aggregated-discovery-api.yaml", "/aggregated-discovery-apis.yaml")
_API_SERVER = Resource("config.openshift.io", "v1", "clusteroperators", "ClusterOperator", False)


def read_dump(
    path: Path, progress: Progress = lambda what, done, total: None, without_label: str = ""
) -> Dump:
    """A file, folder or archive; `-` is standard input.

    Objects that carry `without_label` are left out, and where possible never parsed.
    """

    def trim(data: bytes) -> bytes:
        counted = KIND.encode() in data[:200]  # Our index refers to objects by position.
        return data if counted else without_labelled(data, without_label)

    files = Unpacking(path, lambda n: n == _TIMESTAMP or is_document_name(n), trim, progress)
    try:
        files.open()
        return FileDump(files, without_label).opened()
    except BaseException:
        files.opened.close()
        raise
    finally:
        progress("", 1, 1)


class FileDump(Dump):
    """Listing a kind raises `PartlyRead` if a damaged file may hold objects of that kind.

    Damage that is confined to one kind is added to `skipped` only once that kind is asked for.
    """

    def __init__(self, files: Unpacking, without_label: str) -> None:
        super().__init__()
        self.skipped: list[str] = []
        self._files, self._without_label = files, without_label
        self._unparsed: dict[tuple[str, str], dict[ArchiveMember, Place]] = defaultdict(dict)
        self._locks: dict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._copies = Copies()
        self._damage: list[Fault] = []
        self._parsed_bytes = 0

    def opened(self) -> Dump:
        """Parses the files whose paths do not say which kind they hold."""
        files, loose = self._files, []
        self._note([(None, fault) for fault in files.faults])
        for done, member in enumerate(files.members):
            files.progress(f"Sorting {files.name}", done, len(files.members))
            if member.name != files.name and member.name.endswith(f"/{_TIMESTAMP}"):
                self._note_time(member)
            elif member.name != files.name and (place := _place_of(member)):
                self._unparsed[place.group, place.plural][member] = place
            elif not member.name.endswith(_DISCOVERY):
                loose.append(member)
        # In a support bundle, a damaged file's path says which kind is affected. The bundle's YAML
        # files only repeat its JSON files.
        places = {m.name: p for m in loose if (p := support_place(str(Path(m.name).absolute())))}
        loose = [
            m for m in loose if not (m.name.endswith(".yaml") and f"{m.name[:-5]}.json" in places)
        ]
        # A must-gather also holds metrics, alert rules and the like, which are large.
        words = ["apiVersion"] if self._unparsed or places else []
        for done, member in enumerate(loose):
            files.progress(f"Parsing {files.name}", done, len(loose))
            place = places.get(member.name)
            objects, faults = self._parse(member, None, [] if place else words) or ([], [])
            limits.check_size(self._parsed_bytes, limits.MAX_PARSED_BYTES, files.name)
            if objects and is_index(objects[0]):
                index, *objects = objects
                if len(files.members) == 1 and not (faults or self.skipped):
                    try:
                        files.opened.close()
                        return IndexedDump(index, objects, member.name)
                    except IndexedDump.Edited as error:
                        faults = [(None, str(error))]
            self._take(member, place, (objects, faults))
        self._arrange(self._copies.kinds())
        if not (self._kinds or self._unparsed):
            nothing = f"{files.name}: holds no Kubernetes objects"
            if files.inner_archive:
                nothing += f"; extract and open the archive inside: {files.inner_archive}"
            raise BadInput(_summary([fault for _, fault in self._damage]) or nothing)
        return self

    def _note_time(self, member: ArchiveMember) -> None:
        """oc writes when it began and ended, as `2027-01-02 09:00:00.5 +0100 CET m=+0.1`."""
        with suppress(BadInput):
            lines = member.read()[:1000].decode(errors="replace").splitlines()
            times = [parse_time(" ".join(line.split()[:3])) for line in lines]
            self.taken_at = max(filter(None, [self.taken_at, *times]), default=None)

    def _parse(
        self, member: ArchiveMember, place: Place | None, words: Iterable[str]
    ) -> Parsed | None:
        """Returns None without parsing if the file looks complete and lacks one of `words`."""
        try:
            budget = f"{member.name}: with the files before it"
            limits.check_size(self._parsed_bytes, limits.MAX_PARSED_BYTES, budget)
            data = unzipped(member.read(), member.name)
            text = decode_text(self._files.trim(data), member.name)
            if data and not text:
                return [], []
            if (not place or place.looks_whole(text)) and not all(word in text for word in words):
                return None
            self._parsed_bytes += len(text)
            objects, faults = objects_in(text, member.name)
            if place and not (objects or faults or "items:" in text):
                faults = [(place, f"{member.name}: holds no Kubernetes objects; is it cut short?")]
            elif place and not (faults or text.endswith("\n")) and "creationTimestamp: " in text:
                faults = [(place, f"{member.name}: ends within a line; is it cut short?")]
            elif not text.strip() and support_place(f"/{member.name}"):
                faults = [(None, f"{member.name}: is empty; is it cut short?")]
            return objects, faults
        except BadInput as error:
            return [], [(None, str(error))]

    def _note(self, faults: list[Fault]) -> None:
        self._damage += faults
        self._report(fault for place, fault in faults if place is None)

    def _report(self, faults: Iterable[str]) -> None:
        if new := list(faults):
            self.skipped[:] = dict.fromkeys([*self.skipped, *new])

    def _take(self, member: ArchiveMember, place: Place | None, parsed: Parsed) -> None:
        objects = [obj for obj in parsed[0] if self._without_label not in labels_of(obj)]
        self._note([(place or own, shortened(fault, member.name)) for own, fault in parsed[1]])
        self.taken_at = max(filter(None, [self.taken_at, *times_in(objects)]), default=None)
        for obj in objects:
            if clash := self._copies.add(obj, member.name):
                group, kind = group_kind(obj)
                self._note([(Place(group, kind.lower(), *key_of(obj)), clash)])

    def _arrange(self, kinds: Iterable[tuple[str, str]]) -> None:
        for kind in kinds:
            if latest := self._copies.latest(kind):
                self._kinds[kind] = keyed(latest)

    async def _load(
        self, resource: Resource, namespace: str = "", name: str = "", words: Iterable[str] = ()
    ) -> bool:
        """Parses the files that may hold such objects. True if the kind has unparsed files left."""
        by_plural = [
            self._unparsed[resource.group, plural] for plural in sorted(plurals_of(resource))
        ]
        kind = resource.group, resource.kind
        async with self._locks[kind]:
            due = [
                (unparsed, member, place)
                for unparsed in by_plural
                for member, place in unparsed.items()
                if place.may_hold(namespace, name)
            ]
            try:
                for done, (unparsed, member, place) in enumerate(due):
                    self._files.progress(f"Parsing {place.plural}", done, len(due))
                    if parsed := await asyncio.to_thread(self._parse, member, place, words):
                        self._take(member, place, parsed)
                        unparsed.pop(member, None)
            finally:
                self._arrange([kind])
                self._report(self._faults(resource, namespace, name))
                self._files.progress("", 1, 1)
        return any(by_plural)

    def _doubt(self, resource: Resource, namespace: str, name: str = "") -> str:
        """Why the dump may have lost such an object; empty if there is no reason to think so."""
        return _summary(self._faults(resource, namespace, name))

    def _faults(self, resource: Resource, namespace: str, name: str) -> list[str]:
        return [
            fault
            for place, fault in self._damage
            if place is None or (place.holds_kind(resource) and place.may_hold(namespace, name))
        ]

    def objects(self) -> list[Json]:
        for unparsed in self._unparsed.values():
            for member, place in unparsed.items():
                self._take(member, place, self._parse(member, place, ()) or ([], []))
            unparsed.clear()
        self._arrange(self._copies.kinds())
        self._report(fault for _, fault in self._damage)
        return super().objects()

    async def resolve(self, api_version: str, kind: str) -> Resource:
        group, version = split_api_version(api_version)
        for plural in plurals_of(Resource(group, version, "", kind)):
            for place in self._unparsed[group, plural].values():
                return Resource(group, version, plural, kind, bool(place.namespace))
        return await super().resolve(api_version, kind)

    async def get(self, ref: Ref) -> Json:
        more = await self._load(ref.resource, ref.namespace, ref.name, [ref.name])
        try:
            return await super().get(ref)
        except (NotFound, NotInDump) as error:
            if doubt := self._doubt(ref.resource, ref.namespace, ref.name):
                raise PartlyRead(doubt, []) from None
            if more and isinstance(error, NotInDump):
                raise NotFound(404, "NotFound", f"{ref} is not in the dump") from None
            raise

    async def pages(
        self, resource: Resource, namespace: str = "", *, labels: str = "", fields: str = ""
    ) -> AsyncIterator[list[Json]]:
        more = await self._load(resource, namespace, words=needed_words(labels, fields))
        doubt = self._doubt(resource, namespace)
        held = (resource.group, resource.kind) in self._kinds
        page = (
            self._selected(resource, namespace, labels, fields)
            if held or not (more or doubt)
            else []
        )
        yield page
        if doubt:
            raise PartlyRead(doubt, page)

    async def server_version(self) -> str:
        with suppress(KubeError):
            operator = await self.get(_API_SERVER.ref("kube-apiserver"))
            for entry in mappings_at(operator, "status", "versions"):
                if entry.get("name") == "kube-apiserver":
                    return f"v{text_at(entry, 'version')}"
        return await super().server_version()

    async def close(self) -> None:
        self._files.opened.close()


def _place_of(member: ArchiveMember) -> Place | None:
    place = place_of(str(Path(member.name).absolute()))
    return place if place and place.fits(member.head()) else None


def _summary(faults: list[str]) -> str:
    more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
    return f"{faults[0]}{more}" if faults else ""
