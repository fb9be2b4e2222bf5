"""What will run: images, pod privileges, webhooks, dependencies and other shipped objects."""

from collections.abc import Callable, Iterator

from kubyl_kube.objects import Json, dig, name_of, text_at
from kubyl_tui.domain.findings import Finding, Harm, Level, Section, Unread, quoted
from kubyl_tui.features.review.upgrade import Upgrade
from kubyl_tui.olm.bundles.bundle import Bundle, installs, webhooks
from kubyl_tui.olm.csvs import described_crds

_NOTHING = Bundle({"spec": {}})
_CONCERNS = {
    "pod-privilege": ("Approve only if you trust the operator with the node.", Harm.TAKEOVER),
    "webhook-reach": ("Keep the operator's pod available, also while nodes drain.", Harm.ORDINARY),
}
_HOST_FLAGS = ("hostNetwork", "hostPID", "hostIPC")


def workload_findings(upgrade: Upgrade) -> Iterator[Finding]:
    both = upgrade.both()
    if isinstance(both, Unread):
        what = "its images, webhooks and dependencies"
        yield both.finding(Section.WORKLOAD, "workload", upgrade.move.package, what)
        return
    old, new = both[0] or _NOTHING, both[1]
    facets: dict[str, Callable[[Bundle], dict[str, str]]] = {
        "image": _images,
        "webhook": _webhooks,
        "dependency": _dependencies,
    }
    for noun, facet in facets.items():
        yield from _differences(noun, facet(old), facet(new))
    for subject, privilege in sorted(_privileges(new) - _privileges(old)):
        yield _finding(Level.WARNING, "pod-privilege", subject, f"Now runs with {privilege}.")
    for hook in webhooks(new.csv):
        yield from _webhook_concerns(hook, old, new)
    for obj in new.others:
        if obj not in old.others and "Role" not in obj["kind"]:
            message = "OLM creates or updates this object" + (
                " (content masked)." if obj["kind"] == "Secret" else "."
            )
            yield _finding(Level.INFO, "object-applied", f"{obj['kind']} {name_of(obj)}", message)


def _differences(noun: str, old: dict[str, str], new: dict[str, str]) -> Iterator[Finding]:
    for subject in new | old:
        was, now = old.get(subject), new.get(subject)
        if was is None:
            yield _finding(Level.INFO, f"{noun}-added", subject, f"New {noun}: {now}")
        elif now is None:
            yield _finding(Level.INFO, f"{noun}-removed", subject, f"Removed {noun}: {was}")
        elif was != now:
            yield _finding(Level.INFO, f"{noun}-changed", subject, f"{was} → {now}")


def _pods(bundle: Bundle) -> Iterator[tuple[str, Json, list[Json]]]:
    for deployment in installs(bundle.csv, "deployments"):
        pod = dig(deployment, "spec", "template", "spec", default={})
        containers = [*pod.get("initContainers", ()), *pod.get("containers", ())]
        yield f"Deployment {deployment['name']}", pod, containers


def _images(bundle: Bundle) -> dict[str, str]:
    images = {
        f"{deployment} container {container['name']}": text_at(container, "image")
        for deployment, _, containers in _pods(bundle)
        for container in containers
    }
    related = {
        f"related image {entry.get('name') or entry.get('image')}": text_at(entry, "image")
        for entry in bundle.spec.get("relatedImages", ())
        if entry.get("image") not in images.values()
    }
    return images | related


def _privileges(bundle: Bundle) -> set[tuple[str, str]]:
    found = set()
    for deployment, pod, containers in _pods(bundle):
        used = [flag for flag in _HOST_FLAGS if pod.get(flag)]
        if any(dig(container, "securityContext", "privileged") for container in containers):
            used.append("a privileged container")
        for container in containers:
            added = dig(container, "securityContext", "capabilities", "add", default=[])
            # Even the restricted Pod Security Standard allows this one.
            used += [f"the capability {name}" for name in added if name != "NET_BIND_SERVICE"]
        paths = (text_at(volume, "hostPath", "path") for volume in pod.get("volumes", ()))
        used += [f"the host's {path}" for path in paths if path]
        found |= {(deployment, privilege) for privilege in used}
    return found


def _webhook_name(hook: Json) -> str:
    return f"{hook.get('type')} {hook.get('generateName')}"


def _intercepted(hook: Json) -> set[tuple[str, str]]:
    return {
        (group, resource)
        for rule in hook.get("rules", ())
        for group in rule.get("apiGroups", ())
        for resource in rule.get("resources", ())
    }


def _names(resources: set[tuple[str, str]]) -> str:
    return ", ".join(sorted(f"{resource}.{group}".rstrip(".") for group, resource in resources))


def _webhooks(bundle: Bundle) -> dict[str, str]:
    described = {}
    for hook in webhooks(bundle.csv):
        if converted := hook.get("conversionCRDs"):
            text = f"converts {', '.join(sorted(converted))}"
        else:
            operations = {op for rule in hook.get("rules", ()) for op in rule.get("operations", ())}
            policy = hook.get("failurePolicy", "Fail")
            text = f"{', '.join(sorted(operations))} of {_names(_intercepted(hook))} ({policy})"
        described[_webhook_name(hook)] = text
    return described


def _webhook_concerns(hook: Json, old: Bundle, new: Bundle) -> Iterator[Finding]:
    own_groups = {entry["name"].partition(".")[2] for entry in described_crds(new.csv, "owned")}
    gated = _gated([hook]) - _gated(webhooks(old.csv))
    if foreign := {(group, resource) for group, resource in gated if group not in own_groups}:
        message = f"While the operator's pod is down, writes of {_names(foreign)} will now fail."
        yield _finding(Level.WARNING, "webhook-reach", _webhook_name(hook), message)


def _gated(hooks: list[Json]) -> set[tuple[str, str]]:
    return {
        r for hook in hooks if hook.get("failurePolicy") != "Ignore" for r in _intercepted(hook)
    }


def _dependencies(bundle: Bundle) -> dict[str, str]:
    found = {}
    required_apis = [
        *dig(bundle.spec, "apiservicedefinitions", "required", default=[]),
        *(
            crd | {"group": crd["name"].partition(".")[2]}
            for crd in described_crds(bundle.csv, "required")
        ),
    ]
    for entry in bundle.properties:
        kind, value = text_at(entry, "type"), entry.get("value")
        if kind == "olm.package.required":
            versions = text_at(value, "versionRange") or text_at(value, "version")
            found[f"package {text_at(value, 'packageName')}"] = versions
        elif kind == "olm.gvk.required":
            required_apis.append(value)
        elif kind in ("olm.constraint", "olm.label.required"):
            found[f"constraint {quoted(value)}"] = text_at(value, "failureMessage") or kind
    for api in required_apis:
        group_version = f"{text_at(api, 'group')}/{text_at(api, 'version')}"
        found[f"API {text_at(api, 'kind')} {group_version}"] = "an operator must provide it"
    return found


def _finding(level: Level, check: str, subject: str, message: str) -> Finding:
    fix, harm = _CONCERNS.get(check, ("", Harm.ORDINARY))
    return Finding(Section.WORKLOAD, level, check, subject, message, fix=fix, harm=harm)
