"""What the walk types. The defaults come first, then a change each time it is asked again."""

import os

from kubyl_kube.documents import parse, to_yaml

MOST_CHOICES = 6
PASSWORD = "planted-in-a-form"
_BLANKS = {
    "name": "walked",
    "path": "manifests.yaml",
    "package": "buoy",
    "chart": "samples/guestbook",
    "source": "registry.example.com/walked:1",
    "message": "walked",
    "namespace": "default",
    "user": "walker",
    "password": PASSWORD,
}
_CHANGES = {"priority": "7", "deadline": "7", "channels": "", "version": ""}


def for_form(form, turn):
    repository = os.environ["WALK_REPOSITORY"]
    blanks = _BLANKS | {"url": repository, "host": repository.removeprefix("http://")}
    typed = {name: form.values[name] or blanks.get(name, "") for name in form.fields}
    if "target" in typed:  # Only readiness for OpenShift has a further action.
        typed |= {"target": "OpenShift", "version": "4.22"}
    if turn and not any(field.options or name in _CHANGES for name, field in form.fields.items()):
        return None
    if turn:
        typed |= {name: value for name, value in _CHANGES.items() if name in typed}
        typed |= {
            name: field.options[-turn % len(field.options)]
            for name, field in form.fields.items()
            if field.options
        }
    form.values.update(typed)
    form.given.update(name for name in typed if typed[name])
    form._settle()
    return dict(form.values) if turn < 3 else None


def for_editor(editor, turn):
    text = editor._original
    document = next(iter(parse(text, "the editor")), None) or {}
    labelled = {"metadata": document.get("metadata", {}) | {"labels": {"walked": "here"}}}
    unchecked = {"install": {"preflight": {"crdUpgradeSafety": {"enforcement": "None"}}}}
    changes = [labelled, {"priority": 7}, unchecked]
    changes += [{"spec": document.get("spec", {}) | change} for change in changes[1:]]
    texts = [text, *(to_yaml(document | change) for change in changes)]
    return texts[turn] if turn < len(texts) else None
