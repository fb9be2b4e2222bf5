"""Gets the wanted parts of an image: from the disk cache, else from a mirror or its registry."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from kubyl_kube.errors import BadInput, KubeError, Unreachable
from kubyl_kube.objects import Json
from kubyl_tui.olm.disk_cache import CachedFile, DiskCache, Draft
from kubyl_tui.olm.images.errors import NoConnection
from kubyl_tui.olm.images.reference import MirrorRule, Reference, check_allowed, locations

if TYPE_CHECKING:
    from kubyl_tui.olm.images.layers import Image

T = TypeVar("T")
Progress = Callable[[str], None]
Consent = Callable[[str], Awaitable[bool]]
"""Asked, with a registry's host, whether that may be contacted."""
TAGS = DiskCache("tags", 1, most=2_000)
AT_ONCE = 4
REPORT_SECONDS = 0.1
BAR_CELLS = 20


class Extraction(NamedTuple):
    """What to keep of an image."""

    cache: DiskCache
    make: Callable[["Image", Draft], object]
    """Adds the parts, and returns the header."""
    variant: str = ""
    """Whatever besides the image's digest decides the result."""


class Access(NamedTuple):
    """What a cluster adds to the user's own logins."""

    mirrors: Sequence[MirrorRule] = ()
    pull_secrets: Sequence[Json] = ()
    gaps: Sequence[str] = ()
    """Which of those could not be read. This is shown when a pull fails."""


class Pulled(NamedTuple):
    entry: CachedFile
    stale: str = ""
    """For a tag that could not be looked up: why, and what was taken in its place."""


@dataclass
class Puller:
    progress: Progress = lambda doing: None
    consent: Consent | None = None
    """With none, every registry may be contacted."""
    cached_only: bool = False
    _answers: dict[str, bool] = field(default_factory=dict)
    _down: dict[str, KubeError] = field(default_factory=dict)
    _asking: asyncio.Lock = field(default_factory=asyncio.Lock)
    _slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(AT_ONCE))

    async def pull(
        self, image: Reference, wanted: Extraction, access: Callable[[], Awaitable[Access]]
    ) -> Pulled:
        """`access` is called only when the cache cannot answer."""
        if image.digest and (entry := await _kept(wanted, image.digest)):
            return Pulled(entry)
        granted = await access()
        places = locations(image, granted.mirrors)
        failures: list[KubeError] = []
        for place in places:
            try:
                digest, entry = await self._from(place, wanted, granted)
            except BadInput as error:  # Every mirror has the same content.
                raise BadInput(f"{image}: {error}") from None
            except KubeError as error:
                failures.append(error)
                continue
            if not image.digest:
                seen = digest, f"{datetime.now(UTC):%Y-%m-%d}"
                await asyncio.to_thread(TAGS.save, (image, places), seen)
            return Pulled(entry)
        causes = [
            str(error) if place == image else f"mirror {place.name}: {error}"
            for place, error in zip(places, failures, strict=True)
        ]
        if image not in places:
            causes.append(f"the cluster's mirror sets forbid {image.host} itself")
        why = "; ".join([*causes, *granted.gaps])
        offline = any(isinstance(error, Unreachable) for error in failures)
        if offline and not image.digest and (last := TAGS.open((image, places))):
            digest, day = last.header
            if entry := await _kept(wanted, digest):
                return Pulled(entry, f"{why}. The copy read on {day} was used ({digest[:19]})")
        raise KubeError(f"{image} cannot be read: {why}")

    async def _from(
        self, place: Reference, wanted: Extraction, access: Access
    ) -> tuple[str, CachedFile]:
        if self.cached_only:
            raise Unreachable(f"{place.host} was not asked, as only the cache is read here")
        check_allowed(place.api_host)  # Before the question, to which no answer would matter.
        async with self._asking:
            if place.host not in self._answers:
                self._answers[place.host] = not self.consent or await self.consent(place.host)
        if not self._answers[place.host]:
            raise Unreachable(f"you chose not to contact {place.host}")
        async with self._slots:
            # Or a path of fifty hops would wait for the same silent host fifty times.
            if place.host in self._down:
                raise self._down[place.host]
            self.progress(f"Reading {place.name}")
            loop = asyncio.get_running_loop()
            bar = _Bar(place, lambda text: loop.call_soon_threadsafe(self.progress, text))
            try:
                return await _stoppable(partial(_download, place, wanted, access, bar))
            except NoConnection as error:
                self._down[place.host] = error
                raise


async def _kept(wanted: Extraction, digest: str) -> CachedFile | None:
    return await asyncio.to_thread(wanted.cache.open, (digest, wanted.variant))


def _download(
    place: Reference, wanted: Extraction, access: Access, bar: "_Bar", stopped: threading.Event
) -> tuple[str, CachedFile]:
    # What the cache answers should not pay for importing the HTTP client.
    from kubyl_tui.olm.images.registry import Repository

    repository = Repository(place, access.pull_secrets, stopped)
    with closing(repository.connections):
        digest, manifest = repository.manifest(place.digest or place.tag)
        if entry := wanted.cache.open((digest, wanted.variant)):
            return digest, entry
        from kubyl_tui.olm.images.layers import Image

        with wanted.cache.writing((digest, wanted.variant)) as draft:
            return digest, draft.finish(wanted.make(Image(repository, manifest, bar), draft))


@dataclass
class _Bar:
    image: Reference
    tell: Callable[[str], object]
    _told: float = 0.0

    def __call__(self, done: int, total: int) -> None:
        if total and time.monotonic() - self._told > REPORT_SECONDS:
            self._told = time.monotonic()
            with suppress(RuntimeError):  # The event loop has closed.
                self.tell(progress_bar(self.image.name, done, total))


def progress_bar(name: str, done: int, total: int) -> str:
    cells = BAR_CELLS * done // total
    size = f"{total / 1e6:,.0f} MB" if total >= 1e6 else f"{total / 1e3:,.0f} kB"
    return f"{'█' * cells}{'░' * (BAR_CELLS - cells)} {100 * done // total}% of {size}, {name}"


async def _stoppable(work: Callable[[threading.Event], T]) -> T:
    """In a thread that is told of a cancellation, and that never holds up the program's end."""
    stopped, result = threading.Event(), Future[T]()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work(stopped))
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        return await asyncio.wrap_future(result)
    finally:
        stopped.set()
