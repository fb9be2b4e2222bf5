"""New ClusterExtension: a form, then its YAML, then the review."""

from collections.abc import Sequence
from dataclasses import dataclass

from kubyl_kube.access import Permission
from kubyl_kube.documents import to_yaml
from kubyl_kube.errors import BadInput, KubeError
from kubyl_kube.objects import text_at
from kubyl_tui.domain.findings import Level, Unread
from kubyl_tui.features.extensions import writes
from kubyl_tui.features.extensions import writes as drafts
from kubyl_tui.features.extensions.ui.changes import VERSION_HINT, channels_field
from kubyl_tui.features.extensions.ui.reviewing import read_catalogs, review_cards, reviewed
from kubyl_tui.features.lookahead.v1.entry_checks import INELIGIBLE, obstacles
from kubyl_tui.olm.csvs import SUGGESTED_NAMESPACE
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.olm.v1.contents import ClusterCatalog
from kubyl_tui.olm.v1.eligibility import ALL, OWN, SINGLE, Support, judge
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.olm.v1.outlook import known_catalogs
from kubyl_tui.olm.v1.resolution import ResolutionFailure, ResolvedBundle, offers, resolve
from kubyl_tui.shell.editor import edit_text
from kubyl_tui.shell.forms import Field, Values, ask, waiting_for
from kubyl_tui.shell.host import Host
from widgets.details import Block, Card

TITLE = "New ClusterExtension"


@dataclass(frozen=True)
class _Draft:
    """What the form shows, given what has been typed."""

    catalogs: Sequence[ClusterCatalog] | Unread
    support: Support

    def extension(self, values: Values) -> Extension:
        hidden = {name: "" for name, field in self.fields(values).items() if field.hidden}
        return Extension(drafts.manifest(values | hidden))

    def choice(self, values: Values) -> ResolvedBundle | str | Unread:
        """The bundle that would be installed, or why there is none."""
        extension = Extension(drafts.manifest(values))
        offered = offers(extension, self.catalogs)
        if isinstance(offered, Unread):
            return offered
        if not offered:
            return f"No selected catalog has a package named {extension.package!r}."
        try:
            found = resolve(extension, offered, None)
        except BadInput as error:
            return f"{error}."
        return (
            f"The package cannot be installed: {found}."
            if isinstance(found, ResolutionFailure)
            else found
        )

    def fields(self, values: Values) -> dict[str, Field]:
        usable = [] if isinstance(self.catalogs, Unread) else self.catalogs
        usable = sorted((each for each in usable if each.enabled), key=lambda c: -c.priority)
        having = {c.name: p for c in usable if (p := (c.packages or {}).get(values["package"]))}
        package = having.get(values["catalog"]) or next(iter(having.values()), None)
        channels = drafts.channels_in(values["channels"])
        best = package.best(*channels) if package else None
        choice = self.choice(values)
        modes = choice.bundle.traits.modes if isinstance(choice, ResolvedBundle) else None
        needs_own = modes is not None and OWN in modes and ALL not in modes
        suggested = text_at(package.about, "annotations", SUGGESTED_NAMESPACE) if package else ""
        return {
            "package": Field(
                "Package", suggestions=sorted({name for c in usable for name in c.packages or ()})
            ),
            "catalog": Field(
                "Catalog",
                options=[*(having or (each.name for each in usable)), drafts.ANY_CATALOG],
                default=next(iter(having), drafts.ANY_CATALOG),
            ),
            "channels": channels_field(package, package.default_channel if package else ""),
            "version": Field(
                "Version",
                VERSION_HINT,
                [each.version for each in package.versions(*channels)] if package else (),
                default=best.version if best else "",
            ),
            "name": Field("Name", default=values["package"]),
            "namespace": Field(
                "Namespace",
                "Where the operator runs. Created if missing.",
                default=suggested or values["package"].replace(".", "-"),
            ),
            "account": Field(
                "Account",
                "A service account there that may create the bundle.",
                hidden=self.support.needs_account is False,
                default=f"{values['name']}-installer" if self.support.needs_account else "",
            ),
            "watch": Field(
                "Watch",
                "Technology Preview: one namespace. Empty watches all.",
                hidden=self.support.watch_namespace is False
                or (modes is not None and not {OWN, SINGLE} & set(modes)),
                default=values["namespace"] if needs_own else "",
            ),
        }

    def notes(self, values: Values) -> list[Block]:
        choice = self.choice(values)
        if isinstance(choice, Unread):
            return [Card("Versions and eligibility are unknown", [choice.why], "unknown")]
        if isinstance(choice, str):
            return [Card(choice, tone="warning")] if values["package"] else []
        bundle = choice.bundle
        if refused := obstacles(self.extension(values), bundle, self.support):
            return [Card(f"OLM v1 cannot install {bundle.name}", refused, "error")]
        judged = judge(bundle.traits, self.support)
        lines = judged.messages(Level.UNCHECKED)
        lines += [f"Deprecated: {n}" for n in (choice.package.deprecation, bundle.deprecation) if n]
        return [Card(f"{bundle.name}: {judged.outcome}", lines, judged.tone)]

    def accepted(self, values: Values) -> Extension:
        extension, choice = drafts.checked(self.extension(values)), self.choice(values)
        if isinstance(choice, str) or (
            isinstance(choice, ResolvedBundle) and obstacles(extension, choice.bundle, self.support)
        ):
            raise BadInput(f"Refused: {extension.package} {extension.wanted}")
        if self.support.needs_account and not extension.account:
            raise BadInput("This cluster's OLM v1 needs a service account.")
        return extension


async def new_extension(host: Host, catalog: str = "", package: str = "") -> None:
    await host.require(Permission("create", kinds.CLUSTER_EXTENSIONS))
    await waiting_for(
        host,
        lambda: read_catalogs(host, lambda each: catalog in ("", each.name)),
        "Reading the catalogs",
    )
    draft = _Draft(known_catalogs(host.cache), Support.of(host.cache))
    if draft.support.installed is False:
        raise KubeError(kinds.NO_OLM_V1)

    async def install(text: str) -> bool:
        review = await reviewed(host, drafts.extension_in(text))
        if refused := [
            f"{f.subject}: {f.message}" for f in review.findings if f.check == INELIGIBLE
        ]:
            raise BadInput("\n".join(["OLM v1 cannot install this.", *refused]))
        name = review.extension.name
        plan = await writes.creation(host.session.writer(), review, draft.support.needs_account)
        word, done = name if review.needs_typing else "", f"Created extension {name}"
        return await host.propose(plan, review_cards(review), prod_word=name, word=word, done=done)

    async def edit(values: Values) -> bool:
        text = to_yaml(draft.accepted(values).obj, sort_keys=False)
        return await edit_text(host, Card(TITLE, ["Saving shows a review first."]), text, install)

    given = {
        name: value for name, value in {"catalog": catalog, "package": package}.items() if value
    }
    await ask(host, TITLE, draft.fields, given, edit, notes=draft.notes, submit="to its YAML")
