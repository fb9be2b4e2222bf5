"""Has helm render an install or upgrade without making it."""

import asyncio
from collections.abc import Sequence

from kubyl_kube.objects import Json
from kubyl_tui.helm.charts import Chart
from kubyl_tui.helm.connection import Connection
from kubyl_tui.helm.manifest import Manifest, annotation
from kubyl_tui.helm.payload import Payload
from kubyl_tui.helm.program import File, HelmError
from kubyl_tui.helm.values import credentials_in, read_values

_HOOK = "helm.sh/hook"


async def dry_run(connection: Connection, arguments: Sequence[str | File], values: str) -> Payload:
    """`values` go as they were typed, so that they mean what they mean to helm."""
    secrets = list(credentials_in(read_values(values)))
    output = await connection.run(
        [*arguments, "--dry-run=server", "--output=json"], stdin=values, secrets=secrets
    )
    return await asyncio.to_thread(Payload.of, output, "helm's dry run")


def lacks_kinds(error: HelmError) -> bool:
    return "ensure CRDs are installed first" in str(error)


async def template(connection: Connection, chart: Chart, values: str) -> Payload:
    """For a chart that uses kinds from its own `crds/`, on which a dry run fails."""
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
