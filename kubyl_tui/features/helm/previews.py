"""Install, upgrade, rollback and uninstall, each previewed from the release as it is now."""

import asyncio
from contextlib import suppress

from kubyl_kube.errors import BadInput, Changed, Forbidden
from kubyl_kube.kinds import NAMESPACES
from kubyl_tui.domain.findings import Level
from kubyl_tui.features.helm import cautions, crds
from kubyl_tui.features.helm.cautions import remark
from kubyl_tui.features.helm.change import Preview, ReleaseChange
from kubyl_tui.features.helm.charts import Chart
from kubyl_tui.features.helm.connection import HelmTarget
from kubyl_tui.features.helm.operations import Options, check_names
from kubyl_tui.features.helm.payload import Payload
from kubyl_tui.features.helm.program import File, positional
from kubyl_tui.features.helm.rendering import render
from kubyl_tui.features.helm.storage import DRIVERS, Release, read_release
from kubyl_tui.features.helm.values import values_text


async def check_name_is_free(connection: HelmTarget) -> None:
    """Helm's dry run does not look."""
    address = connection.address
    check_names(address.name, address.namespace)
    for driver in DRIVERS:
        # Most users of one driver have no right to read the other's kind.
        with suppress(*([] if driver == address.driver else [Forbidden])):
            if taken := await read_release(connection.client, address._replace(driver=driver)):
                raise BadInput(f"There is a release {address} already ({taken.newest.status}).")


async def current(connection: HelmTarget) -> Release:
    positional(connection.address.name, "a release's name")
    if release := await read_release(connection.client, connection.address):
        return release
    raise Changed(f"Release {connection.address} is gone.")


async def install(connection: HelmTarget, chart: Chart, values: str, options: Options) -> Preview:
    client, address = connection.client, connection.address
    await check_name_is_free(connection)
    arguments: list[str | File] = ["install", address.name, chart.argument, "--values=-"]
    findings = list(cautions.about_chart(chart))
    with suppress(Forbidden):  # Whoever cannot read a namespace cannot make it either.
        if not await client.find(ref := NAMESPACES.ref(address.namespace)):
            arguments.append("--create-namespace")
            findings.append(
                remark(Level.INFO, "namespace-made", ref, "The namespace will be created.")
            )
    skipping = ["--skip-crds"] * options.skip_crds
    new, doubts = await render(connection, chart, [*arguments, *skipping], values)
    findings += doubts
    shipped = await crds.shipped_by(client, chart, new)
    # Helm 3 skips a CRD that exists. Helm 4 applies the chart's over it.
    skipped = [
        pair
        for pair in shipped
        if options.skip_crds or (connection.helm.major == 3 and pair.state != "new")
    ]
    findings += await crds.if_applied(client, [pair for pair in shipped if pair not in skipped])
    findings += await crds.if_left_alone(client, skipped)
    title = f"Install {chart} as {address}"
    change = ReleaseChange(connection, title, arguments, options, None, Payload({}), new, findings)
    change.values, change.rehearsed, change.shipped = values, not doubts, shipped
    if not options.skip_crds:
        change.applied_crds = await asyncio.to_thread(chart.crds, new)
    return await change.preview()


async def upgrade(
    connection: HelmTarget, chart: Chart, values: str | None, options: Options
) -> Preview:
    """`values` replace the release's; None keeps them."""
    client, address, release = connection.client, connection.address, await current(connection)
    old = await release.running.read(client)
    values = values_text(old.values) if values is None else values
    # With no values mode, helm would keep or drop the old ones by whether the new are empty.
    arguments: list[str | File] = ["upgrade", address.name, chart.argument]
    arguments += ["--reset-values", "--values=-"]
    new, doubts = await render(connection, chart, arguments, values)
    shipped = await crds.shipped_by(client, chart, new)
    findings = [*cautions.about_chart(chart, old), *cautions.about_values(old, new), *doubts]
    findings += await crds.if_left_alone(client, shipped)
    if release.running is not release.newest:
        findings += cautions.about_failed_attempt(release, await release.newest.read(client), new)
    was = old.summary.version
    move = f"within {was}" if was == chart.version else f"from {was} to {chart.version}"
    title = f"Upgrade {address} {move}"
    change = ReleaseChange(
        connection, title, arguments, options, release.newest, old, new, findings
    )
    change.values, change.rehearsed, change.shipped = values, not doubts, shipped
    restored = release.restored_on_failure
    change.restored = old if restored is release.running else await restored.read(client)
    return await change.preview()


async def rollback(connection: HelmTarget, number: int, options: Options) -> Preview:
    client, address, release = connection.client, connection.address, await current(connection)
    target = next((each for each in release.revisions if each.number == number), None)
    if target is None:
        raise Changed(f"Revision {number} is no longer kept.")
    old, new = await asyncio.gather(release.newest.read(client), target.read(client))
    findings = list(cautions.about_unfinished(release))
    if target.status not in ("deployed", "superseded", "uninstalled"):
        message = f"That revision is {target.status}: it was never deployed successfully."
        findings.append(remark(Level.WARNING, "bad-target", f"Revision {number}", message))
    if release.newest.status == "uninstalled":
        old = old.without_objects()
    title = f"Roll {address} back to revision {number} ({new.summary.version})"
    arguments: list[str | File] = ["rollback", address.name, str(number)]
    change = ReleaseChange(
        connection, title, arguments, options, release.newest, old, new, findings
    )
    return await change.preview()


async def uninstall(connection: HelmTarget, options: Options) -> Preview:
    client, address, release = connection.client, connection.address, await current(connection)
    old = await release.newest.read(client)
    findings = [
        *cautions.about_unfinished(release),
        *cautions.about_leftovers(release, old, options),
    ]
    if release.newest.status == "uninstalled":
        old = Payload({})
    arguments: list[str | File] = ["uninstall", address.name]
    title, nothing = f"Uninstall {address}", Payload({})
    change = ReleaseChange(
        connection, title, arguments, options, release.newest, old, nothing, findings
    )
    return await change.preview()
