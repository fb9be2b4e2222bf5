"""Looking ahead through a catalog, at the usual size and at ten times it."""

import json
import time

from benchmarks.clusters import KUBYL, cluster, team
from benchmarks.measures import command, growth, in_turn
from kubyl_kube.kinds import NAMESPACES, SERVICE_ACCOUNTS
from tests.lookahead.staging import installed, records
from tests.review.invented import NUMBER, bundle, crd, record, version
from tests.support import builders
from tests.support.registry import crane_registry
from tests.support.terminal import OnTerminal

OPERATORS, HOPS, FIELDS = 20, 5, 200
LONG = "along"
"""The package with many hops. Its row is the first."""


def versions(package, hops):
    """Each version's CRD gains a field."""

    def files(number):
        fields = {f"field{at}": NUMBER for at in range(FIELDS + number)}
        own = crd(version(spec=record(**fields)), kind=package.title())
        return bundle(f"1.{number}.0", own, package=package)

    return [files(number) for number in range(hops + 1)]


def measured(registry, scale):
    chains = [versions(LONG, HOPS * scale)]
    chains += [versions(f"kiln{number}x", 1) for number in range(OPERATORS * scale)]

    def catalog(tag, listed):
        image = registry.push_catalog([r for each in listed for r in records(*each)], f"c:{tag}")
        return builders.catalog_source(sourceType="grpc", image=image)

    today = catalog(f"today{scale}", [chains[0], *(chain[:1] for chain in chains[1:])])
    coming = catalog(f"coming{scale}", chains)
    content = [builders.object_of(NAMESPACES, "olm"), today]
    content += [obj for at, chain in enumerate(chains) for obj in installed(chain[0], team(at))]
    # Every real namespace has this account. Without it, admission retries each pod for a second.
    content += [
        builders.object_of(SERVICE_ACCOUNTS, "default", team(n)) for n in range(len(chains))
    ]
    with cluster(content) as place:
        env = place.env | {"KUBYL_REGISTRIES": registry.host}
        (file := place.home / "catalog.json").write_text(json.dumps(coming))

        def run(*argv, expect):
            return command(env, KUBYL, *argv, expect=expect, allowed=(0, 1))

        def graph():
            with OnTerminal([KUBYL], env, 160, 50) as app:
                app.expect(r"1 of \d")
                app.rest(0.5)
                started = time.perf_counter()
                app.type("\x07")
                app.expect(f"(RISKY|UNCHECKED|CLEAN|BLOCKED).*{HOPS * scale} hops")
                return time.perf_counter() - started

        ready = "readiness", "--openshift", "4.21", "--catalog", coming["spec"]["image"]
        measures = {
            "`review --to head`": run("review", LONG, "--to", "head", expect=f"1.{HOPS * scale}.0"),
            "Key to the graph with every hop's verdict": graph,
            "`review -f`, a catalog's new tag": run("review", "-f", file, expect="kiln0x"),
            "`readiness --catalog`": run(*ready, expect=LONG),
        }
        return in_turn(3, **measures)


def main():
    with crane_registry() as registry:
        growth("Looking ahead", measured(registry, 1), measured(registry, 10))


if __name__ == "__main__":
    main()
