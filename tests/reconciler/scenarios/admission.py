"""What the API server refuses, given the CRDs."""

from tests.reconciler import steps as s
from tests.reconciler.builders import config_map, deployment, inline, phase, revision, stored

ONE, TWO = phase("one", config_map("a")), phase("two", config_map("b"))
NAME_RULE = "the name must be"


def named(name):
    return revision(1) | {"metadata": {"name": name}}


def edit(**spec):
    return s.patch("revision/app-1", spec=spec)


SCENARIOS = {
    "01 names are checked": [
        s.refused(s.create(named("other-1")), NAME_RULE),
        s.refused(s.create(named("app-2")), NAME_RULE),
        s.refused(s.create(named("app-01")), NAME_RULE),
        s.refused(s.create(deployment(name="a" * 53)), "metadata.name"),
        s.create(deployment(name="a" * 52)),
        s.rolled_out("a" * 52 + "-1"),
    ],
    "02 a revision is immutable": [
        s.create(revision(1, ONE, TWO)),
        s.refused(edit(group="other"), "group is immutable"),
        s.refused(edit(revision=2), "revision is immutable"),
        s.refused(edit(phases=[TWO, ONE]), "order of phases is immutable"),
        s.refused(edit(phases=[phase("one", config_map("a", "B")), TWO]), "phases is immutable"),
        s.refused(edit(phases=None), "phases: Required"),
        s.refused(edit(collisionProtection="None"), "collisionProtection is immutable"),
        s.refused(edit(progressionProbes=None), "progressionProbes cannot be removed"),
        s.archive("app-1"),
        s.refused(edit(lifecycleState="Active"), "stays Archived"),
    ],
    "03 a type needs its member, and completedAt stays": [
        s.refused(s.create(revision(1, stored("k") | {"type": "InlineManifest"})), "is required"),
        s.refused(s.create(revision(1, stored("k") | inline(config_map("a")))), "forbidden"),
        s.refused(s.create(revision(1, config_map("a") | {"metadata": {}})), "metadata.name"),
        s.create(revision(1)),
        s.ready("app-1"),
        s.refused(s.patch("revision/app-1", status={"completedAt": None}), "cannot be removed"),
        s.refused(
            s.patch("revision/app-1", status={"completedAt": "2001-01-01T00:00:00Z"}), "immutable"
        ),
        s.refused(s.patch("revision/app-1", status=None), "status cannot be removed"),
    ],
}
