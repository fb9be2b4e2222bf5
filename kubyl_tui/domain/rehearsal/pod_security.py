"""The Pod Security Standards, for a pod that the server was not asked about."""

from collections.abc import Iterator

from kubyl_kube.objects import (
    Json,
    annotations_of,
    dig,
    labels_of,
    mapping_at,
    mappings_at,
    text_at,
    texts_at,
)
from kubyl_tui.domain.rehearsal.outcomes import Cause, Refusal
from kubyl_tui.domain.rehearsal.pods import containers_of

ENFORCE = "pod-security.kubernetes.io/enforce"
_BASELINE_CAPABILITIES = {
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "SETFCAP"),
    *("NET_BIND_SERVICE", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
}
_RESTRICTED_VOLUMES = {
    *("name", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image"),
    *("persistentVolumeClaim", "projected", "secret"),
}


def pod_security_refusals(pod: Json, namespace: Json) -> Iterator[Refusal]:
    level, spec = labels_of(namespace).get(ENFORCE), mapping_at(pod, "spec")
    if level not in ("baseline", "restricted"):
        return
    found = list(_beyond_baseline(spec))
    if level == "restricted":
        found += _beyond_restricted(spec)
        # OpenShift's admission fills these in before Pod Security looks.
        if "openshift.io/sa.scc.uid-range" not in annotations_of(namespace):
            found += _unhardened(spec)
    if found:
        message = f'violates PodSecurity "{level}": {", ".join(dict.fromkeys(found))}'
        yield Refusal(Cause.POD_SECURITY, message)


def _contexts(spec: Json) -> list[Json]:
    """Each container's security context, with what it inherits from the pod's."""
    shared = mapping_at(spec, "securityContext")
    return [shared | mapping_at(each, "securityContext") for _, each in containers_of(spec)]


def _beyond_baseline(spec: Json) -> Iterator[str]:
    yield from (flag for flag in ("hostNetwork", "hostPID", "hostIPC") if spec.get(flag))
    if any("hostPath" in volume for volume in mappings_at(spec, "volumes")):
        yield "a hostPath volume"
    ports = (port for _, each in containers_of(spec) for port in mappings_at(each, "ports"))
    if any(port.get("hostPort") for port in ports):
        yield "a hostPort"
    for context in _contexts(spec):
        if context.get("privileged"):
            yield "a privileged container"
        yield from _capabilities(context, _BASELINE_CAPABILITIES)
        for profile in ("seccompProfile", "appArmorProfile"):
            if dig(context, profile, "type") == "Unconfined":
                yield f"an Unconfined {profile}"
        if dig(context, "seLinuxOptions", "type") == "spc_t":
            yield "the SELinux type spc_t"


def _capabilities(context: Json, allowed: set[str]) -> Iterator[str]:
    added = texts_at(context, "capabilities", "add")
    return (f"the capability {name}" for name in added if name not in allowed)


def _beyond_restricted(spec: Json) -> Iterator[str]:
    for volume in mappings_at(spec, "volumes"):
        yield from (f"a {kind} volume" for kind in volume if kind not in _RESTRICTED_VOLUMES)
    for context in _contexts(spec):
        yield from _capabilities(context, {"NET_BIND_SERVICE"})
        if context.get("runAsUser") == 0:
            yield "runAsUser 0"


def _unhardened(spec: Json) -> Iterator[str]:
    for context in _contexts(spec):
        if context.get("allowPrivilegeEscalation") is not False:
            yield "allowPrivilegeEscalation is not false"
        if "ALL" not in texts_at(context, "capabilities", "drop"):
            yield "capabilities.drop lacks ALL"
        if not context.get("runAsNonRoot"):
            yield "runAsNonRoot is not true"
        if not text_at(context, "seccompProfile", "type"):
            yield "no seccompProfile"
