"""A package and the review of its path, as a graph and as the details of each version."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import takewhile

from kubyl_tui.domain.findings import Verdict, verdict_of
from kubyl_tui.domain.versions import order
from kubyl_tui.features.lookahead.output import summed_up
from kubyl_tui.features.lookahead.report import HopReview, PathReview
from kubyl_tui.features.lookahead.ui import cards
from kubyl_tui.features.review.report import Review
from kubyl_tui.features.review.ui.cards import VERDICT_TONES, reason_cards
from kubyl_tui.olm.fbc.lifecycles import support_of
from kubyl_tui.olm.fbc.packages import CatalogBundle, CatalogPackage, ChannelEntry
from kubyl_tui.olm.paths.channels import Unresolvable, channel_order, head_of
from kubyl_tui.olm.paths.path import Hop
from widgets.details import Block, Card, Facts
from widgets.graph import Graph, GraphCell, Lane, Node
from widgets.tones import GLYPHS
from widgets.words import several


@dataclass(frozen=True)
class Drawing:
    review: PathReview
    followed: Collection[str]
    """The channels that the cluster follows now."""
    shown: Collection[str]
    """Those that the path is worked out for."""
    today: date

    @cached_property
    def package(self) -> CatalogPackage:
        return self.review.package or CatalogPackage(self.review.path.package, "", {}, {})

    @cached_property
    def bundles(self) -> dict[str, CatalogBundle]:
        """The highest first. The catalog may have dropped the installed one."""
        path = self.review.path
        known = [*filter(None, [path.start]), *(hop.bundle for hop in path.hops)]
        found = {each.name: each for each in known} | self.package.bundles
        return dict(sorted(found.items(), key=lambda each: order(each[1].version), reverse=True))

    @cached_property
    def entries(self) -> dict[str, dict[str, ChannelEntry]]:
        """By bundle, its entry in each channel that has one."""
        found: dict[str, dict[str, ChannelEntry]] = {name: {} for name in self.bundles}
        for channel in self._channels:
            for entry in self.package.channels[channel].entries:
                found.get(entry.name, {})[channel] = entry
        return found

    @cached_property
    def hops(self) -> dict[str, Hop]:
        return {hop.bundle.name: hop for hop in reversed(self.review.path.hops)}

    @property
    def installed(self) -> str:
        return self.review.path.start.name if self.review.path.start else ""

    @cached_property
    def _channels(self) -> list[str]:
        return sorted(channel_order(self.package), key=lambda name: name not in self.shown)

    @cached_property
    def _steps(self) -> dict[str, list[HopReview]]:
        steps = reversed(self.review.steps)
        return {each.hop.bundle.name: step for step in steps for each in step}

    def step_to(self, name: str) -> list[HopReview]:
        """All that moves in the same plan. Empty until that has been reviewed."""
        return self._steps.get(name, [])

    @cached_property
    def graph(self) -> Graph:
        nodes = [
            Node(name, frozenset(self.entries[name]), self._cells(bundle))
            for name, bundle in self.bundles.items()
        ]
        return Graph(list(map(self._lane, self._channels)), nodes, self.installed, list(self.hops))

    def _lane(self, name: str) -> Lane:
        is_followed = name in self.followed
        notes = [
            (is_followed, GraphCell("followed", "busy")),
            (
                self.followed and name in self.shown and not is_followed,
                GraphCell("if followed", "busy"),
            ),
            (name == self.package.default_channel, GraphCell("default", "muted")),
            (self.package.channels[name].deprecation, GraphCell("▲ deprecated", "warning")),
        ]
        return Lane(name, tuple(cell for applies, cell in notes if applies), name in self.shown)

    def _cells(self, bundle: CatalogBundle) -> tuple[GraphCell, ...]:
        name, step = bundle.name, self.step_to(bundle.name)
        hop, findings = self.hops.get(name), [f for each in step for f in each.review.findings]
        note = GraphCell(
            f"▲ deprecated: {bundle.deprecation}" if bundle.deprecation else "", "warning"
        )
        if hop and step:
            verdict = verdict_of(findings)
            state = GraphCell(GLYPHS[VERDICT_TONES[verdict]] + verdict, VERDICT_TONES[verdict])
            others = [str(each.hop.move) for each in step if each.hop != hop]
            said = ["deprecated" if bundle.deprecation else "", cards.gist(step)]
            said.append(f"with {several(others)}" if others else "")
            note = GraphCell("; ".join(filter(None, said)), state.tone)
        elif hop:
            state = GraphCell(f"{GLYPHS['busy']}reviewing", "muted")
        elif name == self.installed:
            state = GraphCell("installed", "busy")
        else:
            state = GraphCell("skipped" if self._jump_over(name) else "", "muted")
        version = GraphCell(
            bundle.version or name, "" if hop or name == self.installed else "muted"
        )
        return (
            version,
            state,
            self._support(bundle),
            GraphCell(hop.edge if hop else "", "muted"),
            note,
        )

    def _support(self, bundle: CatalogBundle) -> GraphCell:
        if not (support := support_of(self.package, bundle.version)):
            return GraphCell()
        if support.ends < self.today:
            return GraphCell("support has ended", "warning")
        return GraphCell(f"support to {support.ends}", "muted")

    def _jump_over(self, name: str) -> Hop | None:
        if not any(channel in self.shown for channel in self.entries[name]):
            return None
        place = order(self.bundles[name].version)
        for hop in self.hops.values():
            if hop.start and order(hop.start.version) < place < order(hop.bundle.version):
                return hop
        return None

    def details(self, name: str) -> list[Block]:
        """Those of the installed version tell of the whole path."""
        bundle, review = self.bundles[name], self.review
        if name in self.hops:
            blocks = self._hop_cards(name)
        elif name == self.installed:
            is_quiet = not review.is_complete or review.review.verdict == Verdict.CLEAN
            blocks = [*([self._all_clear()] if is_quiet else []), *cards.reason_cards(review)]
        else:
            blocks = [self._off_path(name)]
        notices = [(self.package.name, self.package.deprecation)]
        notices += [(bundle.version, bundle.deprecation)] if not self.step_to(name) else []
        for channel in self.entries[name]:
            notices.append((f"Channel {channel}", self.package.channels[channel].deprecation))
        blocks += [Card(f"{what} is deprecated", [why], "warning") for what, why in notices if why]
        return [*blocks, self._facts(bundle)]

    def _all_clear(self) -> Card:
        if not self.review.is_complete:
            return Card("Reviewing each hop…", tone="busy")
        if self.review.hops:
            return cards.verdict_card([self.review])
        later = takewhile(lambda name: name != self.installed, self.bundles)
        others = list(dict.fromkeys(channel for name in later for channel in self.entries[name]))
        lines = [f"Later versions are in {several(others)}. c shows the path in a channel."]
        title = f"OLM has no upgrade in {several(list(self.shown)) or 'any channel'}"
        return Card(title, lines if others else [], "good")

    def _hop_cards(self, name: str) -> list[Block]:
        if not (step := self.step_to(name)):
            return [Card(f"Reviewing {self.hops[name].move}…", tone="busy")]
        review = Review(list(map(summed_up, step)))
        blocks = reason_cards(review)
        if review.verdict == Verdict.CLEAN:
            blocks = [Card(f"No check found anything in {self.hops[name].move}", tone="good")]
        if self.review.path.end == self.hops[name].bundle:
            blocks += cards.reason_cards(PathReview(self.review.path, "", [], self.review.of_path))
        return blocks

    def _off_path(self, name: str) -> Card:
        version, start = self.bundles[name].version, self.review.path.start
        if hop := self._jump_over(name):
            passed = (p.why for p in hop.passed_over if p.candidate.bundle.name == name)
            why = next(passed, f"its entry's {hop.edge} field includes {hop.move.from_version}")
            jump = f"OLM goes straight to {hop.bundle.version}, because {why}."
            return Card(f"OLM passes over {version}", [jump], "muted")
        if start and order(version) < order(start.version):
            return Card(f"{version} is older than the installed {start.version}", tone="muted")
        if self.review.path.stop and self.channel_for(name) in self.shown:
            return Card(f"OLM does not reach {version}", self.review.path.stop[1:], "warning")
        return Card(f"{version} is not on this path", ["enter looks for a path to it."], "muted")

    def channel_for(self, name: str) -> str:
        """The likeliest of its channels: one that is shown, else the default."""
        return next(iter(self.entries[name]), "")

    def _facts(self, bundle: CatalogBundle) -> Facts:
        def versions(*names: str) -> str:
            found = (self.bundles[n].version if n in self.bundles else n for n in names if n)
            return several(list(dict.fromkeys(found)), 8)

        entries, support = self.entries[bundle.name], support_of(self.package, bundle.version)
        entry = next(iter(entries.values()), ChannelEntry(bundle.name))
        channels = [c + (" (head)" if self._is_head(c, bundle) else "") for c in entries]
        phases = support.phases if support else ()
        return Facts(
            bundle.name,
            [
                ("Channels", ", ".join(channels) or ("none" if self.review.package else "unknown")),
                ("Replaces", versions(entry.replaces)),
                ("Skips", versions(*entry.skips)),
                ("skipRange", entry.skip_range),
                *((each.name or "Support", f"{each.starts} to {each.ends}") for each in phases),
                ("OpenShift", ", ".join(support.openshift) if support else ""),
                ("Kubernetes", bundle.min_kubernetes and f"{bundle.min_kubernetes} or later"),
            ],
        )

    def _is_head(self, channel: str, bundle: CatalogBundle) -> bool:
        with suppress(Unresolvable):
            return head_of(self.package, channel).name == bundle.name
        return False
