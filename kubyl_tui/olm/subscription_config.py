"""A Subscription's `spec.config`, with its proxy, resources and tolerations as lines of text.

The Subscription's schema accepts much that a Deployment refuses, so that is checked here.
"""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal

from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json, dig, mappings_at, text_at
from kubyl_kube.urls import without_login
from kubyl_tui.domain.findings import quoted
from reconciler.names import is_label_key, is_label_value

PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
AMOUNTS = ("requests", "limits")
PARTS = (*PROXIES, *AMOUNTS, "tolerations")
EMPTY, REFERENCE = '""', "(valueFrom)"
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_RESOURCE = r"cpu|memory|ephemeral-storage|hugepages-\w+|[-a-z0-9.]+/[-\w.]+"
_QUANTITY = r"([0-9]{1,20}(\.[0-9]{0,20})?|\.[0-9]{1,20})([KMGTPE]i|[numkMGTPE]|[eE][0-9]{1,2})?"


def config_of(subscription: Json) -> Json:
    config = dig(subscription, "spec", "config")
    return config if isinstance(config, dict) else {}


def texts_of(config: Json) -> dict[str, str]:
    variables = {text_at(each, "name"): each for each in mappings_at(config, "env")}
    texts = {name: _variable_text(variables.get(name)) for name in PROXIES}
    for part in AMOUNTS:
        texts[part] = ", ".join(f"{k}={v}" for k, v in _amounts_in(config, part).items())
    tolerations = map(_toleration_text, mappings_at(config, "tolerations"))
    return texts | {"tolerations": ", ".join(dict.fromkeys(tolerations))}


def label_of(part: str) -> str:
    return part if part in PROXIES else part.capitalize()


def shown(part: str, text: str) -> str:
    """A proxy's URL can hold a password."""
    hidden = part in PROXIES and "@" in text
    return f"{without_login(text)} (login hidden)" if hidden else text


def config_facts(config: Json) -> list[tuple[str, str]]:
    return [(label_of(part), shown(part, text)) for part, text in texts_of(config).items() if text]


def with_texts(config: Json, texts: Mapping[str, str]) -> Json:
    """Only the parts whose text differs are rewritten. All else stays as it is."""
    before, new = texts_of(config), dict(config)
    changed = {part: text for part, text in texts.items() if text != before[part]}
    for part, text in changed.items():
        if part in PROXIES:
            _put(new, "env", _with_variable(mappings_at(new, "env"), part, text))
        elif part in AMOUNTS:
            resources = dict(new.get("resources") or {})
            _put(resources, part, dict(map(_amount, _words(text))))
            _put(new, "resources", resources)
        else:
            _put(new, part, list(_tolerations(text, mappings_at(config, part))))
    if changed.keys() & set(AMOUNTS):
        check_limits(new)
    return new


def consequences(old: Json, new: Json) -> Iterator[str]:
    """What OLM does with the change that its fields do not suggest."""
    before, after = texts_of(old), texts_of(new)
    unset = [name for name in PROXIES if not after[name]]
    if 0 < len(unset) < len(PROXIES) and any(before[name] != after[name] for name in PROXIES):
        yield (
            "With any proxy variable set here, OLM passes on none of OpenShift's cluster-wide proxy"
            f" settings. Not set: {', '.join(unset)}."
        )
    if new.get("resources") and new["resources"] != old.get("resources"):
        lacking = "".join(f" They will have no {part}." for part in AMOUNTS if not after[part])
        yield f"These resources replace all that the CSV gives the operator's containers.{lacking}"


def _put(mapping: Json, key: str, value: object) -> None:
    if value:
        mapping[key] = value
    else:
        mapping.pop(key, None)


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(text.replace(",", " ").split()))


def _variable_text(variable: Json | None) -> str:
    if variable is None:
        return ""
    return REFERENCE if variable.get("valueFrom") else text_at(variable, "value") or EMPTY


def _with_variable(env: list[Json], name: str, text: str) -> list[Json]:
    """In the same place, since a later variable may refer to it."""
    if text.startswith(REFERENCE[:2]) or (name != "NO_PROXY" and re.search(r"\s", text)):
        raise BadInput(f"{name} takes an address, such as http://proxy.example.com:3128.")
    given = [{"name": name, "value": "" if text == EMPTY else text}] if text else []
    others = [each for each in env if each.get("name") != name]
    at = next((at for at, each in enumerate(env) if each.get("name") == name), len(env))
    return [*others[:at], *given, *others[at:]]


def _amounts_in(config: Json, part: str) -> Json:
    amounts = dig(config, "resources", part)
    return amounts if isinstance(amounts, dict) else {}


def _amount(word: str) -> tuple[str, str]:
    name, _, quantity = word.partition("=")
    if not (re.fullmatch(_RESOURCE, name) and re.fullmatch(_QUANTITY, quantity)):
        raise BadInput(
            f"{quoted(word)} is not a resource and a quantity, such as cpu=100m or memory=256Mi."
        )
    return name, quantity


def _size(quantity: object) -> Decimal:
    from kubernetes.utils.quantity import parse_quantity  # Slow to import.

    try:
        return Decimal(parse_quantity(str(quantity)))
    except ValueError:
        raise BadInput(f"{quoted(str(quantity))} is not a quantity.") from None


def check_limits(config: Json) -> None:
    limits = _amounts_in(config, "limits")
    for name, request in _amounts_in(config, "requests").items():
        if name in limits and _size(request) > _size(limits[name]):
            raise BadInput(
                f"The {name} request, {request}, is above its limit, {limits[name]}. Kubernetes"
                " would refuse the operator's Deployment."
            )


def _toleration_text(toleration: Json) -> str:
    """As `kubectl taint` spells a taint. With no `=` it is any value, and `*` is any key."""
    key, value, effect = (text_at(toleration, field) for field in ("key", "value", "effect"))
    equal = "" if toleration.get("operator") == "Exists" else f"={value}"
    return f"{key or '*'}{equal}" + (f":{effect}" if effect else "")


def _tolerations(text: str, present: list[Json]) -> Iterator[Json]:
    for word in _words(text):
        # One that is there already keeps its `tolerationSeconds`.
        yield from [each for each in present if _toleration_text(each) == word] or [_parsed(word)]


def _parsed(word: str) -> Json:
    taint, _, effect = word.partition(":")
    key, equal, value = taint.partition("=")
    named = taint == "*" or (is_label_key(key) and is_label_value(value))
    if not named or effect not in ("", *_EFFECTS):
        raise BadInput(
            f"{quoted(word)} is not a toleration. Write key=value:Effect or key:Effect, where the"
            f" effect is one of {', '.join(_EFFECTS)}."
        )
    operator = "Equal" if equal else "Exists"
    fields = {"key": key.strip("*"), "operator": operator, "value": value, "effect": effect}
    return {name: given for name, given in fields.items() if given}
