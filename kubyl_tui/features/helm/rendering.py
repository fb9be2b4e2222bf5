"""Has helm render an install or upgrade without making it."""

import asyncio
from collections.abc import Sequence

from kubyl_kube.objects import Json
from kubyl_tui.domain.findings import Finding, Level
from kubyl_tui.features.helm.cautions import remark
from kubyl_tui.features.helm.charts import Chart
from kubyl_tui.features.helm.connection import HelmTarget
from kubyl_tui.features.helm.manifest import Manifest, annotation
from kubyl_tui.features.helm.payload import Payload
from kubyl_tui.features.helm.program import File, HelmError
from kubyl_tui.features.helm.values import credentials_in, read_values

_HOOK = "helm.sh/hook"
_LACKS_KINDS = "ensure CRDs are installed first"
_OFFLINE = (
    "The chart uses kinds that its own crds/ will add, so it was rendered without the cluster: "
    "lookups, API checks and clashes with existing objects are not covered."
)
_ON_CLIENT = (
    "This preview is less exact: it is a client-side dry run, in which lookups find nothing. The"
    " real run will probably be refused too, as the server-side one was:"
)


async def render(
    connection: HelmTarget, chart: Chart, arguments: Sequence[str | File], values: str
) -> tuple[Payload, list[Finding]]:
    """The revision that helm would make, and why it may be less than exact."""
    try:
        return await _dry_run(connection, arguments, values, "server"), []
    except HelmError as error:
        adds_crds = arguments[0] == "install" and "--skip-crds" not in arguments
        if " is forbidden: " in str(error):
            new = await _dry_run(connection, arguments, values, "client")
            doubt = f"{_ON_CLIENT} {error}"
        elif adds_crds and _LACKS_KINDS in str(error) and chart.crds().objects:
            new, doubt = await _template(connection, chart, values), _OFFLINE
        else:
            raise
    return new, [remark(Level.UNCHECKED, "rendered-offline", chart, doubt)]


async def _dry_run(
    connection: HelmTarget, arguments: Sequence[str | File], values: str, side: str
) -> Payload:
    """`values` go as they were typed, so that they mean what they mean to helm."""
    secrets = list(credentials_in(read_values(values)))
    output = await connection.run(
        [*arguments, f"--dry-run={side}", "--output=json"], stdin=values, secrets=secrets
    )
    return await asyncio.to_thread(Payload.of, output, "helm's dry run")


async def _template(connection: HelmTarget, chart: Chart, values: str) -> Payload:
    given = read_values(values)
    output = await connection.run(
        [
            *("template", connection.address.name, chart.argument, "--values=-"),
            f"--kube-version={await connection.client.server_version()}",
        ],
        stdin=values,
        secrets=list(credentials_in(given)),
    )
    return Payload({"config": given, **await asyncio.to_thread(_split_hooks, output)})


def _split_hooks(output: str) -> Json:
    plain, hooks = [], []
    for part in output.split("\n---\n"):
        found = Manifest.of(part, "")
        for identity, obj in found.objects.items():
            if events := annotation(obj, _HOOK):
                about = {"kind": identity.kind, "name": identity.name, "events": events}
                hooks.append(about | {"path": found.sources[identity], "manifest": part})
                break
        else:
            plain.append(part)
    return {"manifest": "\n---\n".join(plain), "hooks": hooks}
