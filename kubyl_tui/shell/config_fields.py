"""The fields for a Subscription's `spec.config`, in the forms that install and edit."""

from collections.abc import Mapping

from kubyl_kube.objects import Json
from kubyl_tui.olm.subscription_config import PARTS, label_of, shown, texts_of
from kubyl_tui.shell.forms import Field

LEAVE, EDIT = "leave as it is", "edit proxy, resources and tolerations"
_HINTS = {
    "limits": "Both as in: cpu=100m, memory=256Mi",
    "tolerations": "As in: dedicated=infra:NoSchedule, gpu:NoExecute",
}


def config_fields(config: Json, values: Mapping[str, str]) -> dict[str, Field]:
    """The fields stay folded away until the user asks, as most installs need none."""
    folded = values.get("config") != EDIT
    return {"config": Field("Pod config", options=[LEAVE, EDIT])} | {
        part: Field(
            label_of(part),
            _HINTS.get(part, ""),
            secret=shown(part, text) != text,
            hidden=folded,
            default=text,
        )
        for part, text in texts_of(config).items()
    }


def edited_texts(config: Json, values: Mapping[str, str]) -> dict[str, str]:
    """The parts that the user has changed from `config`."""
    before, parts = texts_of(config), PARTS if values.get("config") == EDIT else ()
    return {part: values[part] for part in parts if values[part].strip() != before[part].strip()}
