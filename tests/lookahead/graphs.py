"""Invented catalogs and namespaces: written in a line, or drawn at random."""

import random

from kubyl_tui.olm.paths.namespace import OperatorNamespace, Subscription
from kubyl_tui.olm.paths.requirements import Candidate
from tests.extensions.builders import bundle, indexed

MAIN, EXTRA = ("olm", "demo"), ("olm", "extra")


content = indexed


def provides(kind, group="example.com"):
    return "olm.gvk", {"group": group, "kind": kind, "version": "v1"}


def needs_api(kind, group="example.com"):
    return "olm.gvk.required", provides(kind, group)[1]


def needs(package, versions):
    return "olm.package.required", {"packageName": package, "versionRange": versions}


def package(name, properties=None, **channels):
    """A channel is `1.0.0; 1.1.0; 2.0.0 replaces=1.0.0 skips=1.1.0 range=>=1.0.0_<2.0.0`.

    An entry replaces the one before it unless it says otherwise. The first channel is the default.
    """
    records = [{"schema": "olm.package", "name": name, "defaultChannel": next(iter(channels))}]
    versions = {}
    for channel, text in channels.items():
        entries, previous = [], ""
        for version, *words in map(str.split, text.split(";")):
            given = {"replaces": previous, **dict(word.split("=", 1) for word in words)}
            entry = {
                "name": f"{name}.v{version}",
                "replaces": given["replaces"] and f"{name}.v{given['replaces']}",
                "skips": [f"{name}.v{each}" for each in given.get("skips", "").split(",") if each],
                "skipRange": given.get("range", "").replace("_", " "),
            }
            entries.append({key: value for key, value in entry.items() if value})
            versions[previous := version] = (properties or {}).get(version, ())
        channel_record = {"schema": "olm.channel", "package": name, "name": channel}
        records.append(channel_record | {"entries": entries})
    return records + [
        bundle(version, *listed, package=name) for version, listed in versions.items()
    ]


def namespace(records, *subscribed, channel="stable", **changes):
    """`subscribed` are `kite 1.0.0`, or `kite` for one that is not installed yet."""
    packages = indexed(records)
    subscriptions, installed = [], []
    for name, _, version in (each.partition(" ") for each in subscribed):
        csv = version and f"{name}.v{version}"
        subscriptions.append(Subscription(name, name, MAIN, channel, csv, **changes))
        if version:
            pruned = indexed([bundle(version, package=name)])
            known = packages.get(name, pruned[name]).bundles.get(csv) or pruned[name].bundles[csv]
            installed.append(Candidate(name, known))
    return OperatorNamespace("team", tuple(subscriptions), tuple(installed)).with_catalog(
        MAIN, packages
    )


VERSIONS = ["1.0.0", "1.1.0", "1.2.0-rc.1", "1.2.0", "1.3.0", "2.0.0", "2.1.0"]


def random_packages(seed, prefix=""):
    """Packages that `opm validate` accepts, with edges and requirements of every kind."""
    rng = random.Random(seed)
    names = [f"{prefix}{letter}" for letter in "abcd"[: rng.randint(1, 4)]]
    group = f"{prefix}example.com"

    def some_range():
        low, high = sorted(rng.sample(VERSIONS, 2), key=VERSIONS.index)
        forms = [f">={low} <{high}", f"<{high}", f">={low}", f"<={high}", f"{low} || {high}", "1.x"]
        return rng.choice(forms)

    def channel():
        order = sorted(rng.sample(VERSIONS, rng.randint(2, 6)), key=VERSIONS.index)
        if rng.random() < 0.15:
            order[-2:] = order[:-3:-1]
        words, spine, skipped = [], "", []
        for version in order:
            word = f"{version} replaces={spine}"
            if rng.random() < 0.3:
                below = rng.choice([f"<{version}", f">=1.1.0 <{version}", some_range()])
                word += " range=" + below.replace(" ", "_")
            if version != order[-1] and rng.random() < 0.2:
                skipped.append(version)
            else:
                word += f" skips={','.join(skipped)}"
                spine, skipped = version, []
            words.append(word)
        if rng.random() < 0.15:  # The head skips the end of the chain, which is then never picked.
            words[-1] += "," + ",".join(order[:-2][:2])
        return "; ".join(words)

    def requirement(name):
        other = rng.choice([each for each in [*names, *names, f"{prefix}gone"] if each != name])
        by_package, by_api = needs(other, some_range()), needs_api(other[-1].upper(), group)
        both = {"constraints": [{"package": by_package[1]}, {"gvk": by_api[1]}]}
        compound = "olm.constraint", {rng.choice(["all", "any"]): both}
        by_label = "olm.label.required", {"label": other}
        return rng.choice([by_package, by_package, by_api, compound, by_label])

    def properties(name):
        listed = [provides(name[-1].upper(), group)] * (rng.random() < 0.8)
        listed += [provides("Shared", group)] * (rng.random() < 0.12)
        listed += [("olm.label", {"label": name})] * (rng.random() < 0.5)
        listed += [("olm.deprecated", {})] * (rng.random() < 0.03)
        return listed + [requirement(name)] * (rng.random() < 0.3)

    return {
        name: package(
            name,
            {version: properties(name) for version in VERSIONS},
            **{each: channel() for each in ["stable", "fast"][: rng.randint(1, 2)]},
        )
        for name in names
    }
