"""What stands between a new template and its rollout, found before anything is written."""

from kubyl_kube.client import Client
from kubyl_kube.errors import BadInput, Forbidden, KubeError, NotFound, NotServed
from kubyl_kube.objects import Json, annotations_of, labels_of
from kubyl_tui.features.revisions.contents import Contents, PhaseObject, read_live
from kubyl_tui.features.revisions.revision import Family
from kubyl_tui.features.revisions.rollout import holder_of, would_take
from reconciler import api
from reconciler.checks import static_problems
from reconciler.concurrency import each
from reconciler.content import BadContent, DeclaredObject, Phase, address_of
from reconciler.lease import running_controller
from reconciler.names import metadata_problems
from reconciler.refusals import safe_text

_WAITS = "nothing will happen until one runs, and deletions will wait on a finalizer."


async def controller_warnings(client: Client) -> list[str]:
    try:
        return [] if await running_controller(client) else [f"No controller is running: {_WAITS}"]
    except KubeError as error:
        return [f"Cannot tell whether a controller is running ({error}). If none is, {_WAITS}"]


def check_can_roll_out(template: Json, contents: Contents) -> None:
    """Faults that the server admits, and that the controller would then stop at."""
    phases = [
        Phase(
            name,
            tuple(DeclaredObject(i.manifest, "") for i in contents.items if i.entry.phase == name),
        )
        for name in (phase["name"] for phase in template["spec"]["phases"])
    ]
    problems = [
        f"{lost} is gone or damaged ({lost.error})"
        for lost in contents.unreadable
        if isinstance(lost.error, NotFound | BadContent)
    ]
    problems += static_problems(phases)
    problems += metadata_problems(labels_of(template), annotations_of(template))
    if problems:
        raise BadInput(f"This could not roll out: {'; '.join(problems)}")


async def obstacles(client: Client, family: Family, new: Contents) -> list[str]:
    """Objects of the new template that exist already and are someone else's."""
    live, found = await read_live(client, new.items), []
    for item in new.items:
        obj = live[item.identity]
        if isinstance(obj, dict) and not family.controlling(obj):
            takes = would_take(obj, item.entry.protection)
            outcome = "it will be taken over" if takes else "the rollout will stop at it"
            found.append(f"{item.identity} exists already, {holder_of(obj)}: {outcome}.")
    return found


async def refusals(client: Client, family: Family, old: Contents, new: Contents) -> list[str]:
    """The server's objections to new and changed manifests. It sees none of them in a template."""
    manager, before = api.field_manager({"spec": {"group": family.name}}), old.by_identity

    async def objection(item: PhaseObject) -> str:
        try:
            ref = await address_of(client, item.manifest)
            await client.patch(
                ref,
                item.manifest,
                "apply-patch+yaml",
                manager=manager,
                force=True,
                dry_run=True,
                strict=True,
            )
        except NotFound:
            # An earlier phase may make the namespace.
            if ("", "Namespace", "", item.identity.namespace) not in new.by_identity:
                return f"{item.identity} needs a namespace or kind that is not there."
        except (NotServed, Forbidden):
            pass  # An earlier phase may add the kind, and the controller has rights of its own.
        except KubeError as error:
            reason = safe_text(error, DeclaredObject(item.manifest, ""))
            return f"{item.identity} fails a dry run now: {reason}"
        return ""

    changed = [
        item
        for item in new.items
        if item.identity not in before or before[item.identity].manifest != item.manifest
    ]
    return list(filter(None, await each(objection, changed)))
