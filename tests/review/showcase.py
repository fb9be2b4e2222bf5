"""One invented plan that gives every part of the review something to say."""

from tests.review.invented import (
    NUMBER,
    TEXT,
    bundle,
    crd,
    instance,
    record,
    rule,
    version,
    waiting,
)


def showcase():
    def kilns(*required, **fields):
        shared = {"cone": NUMBER, "owner": TEXT, "schedule": record(start=TEXT, soak=NUMBER)}
        return crd(version(spec=record(*required, **shared, **fields)))

    before = kilns(
        shelves=NUMBER | {"description": "Shelves to load."},
        fuel=TEXT | {"enum": ["gas", "wood", "coal"]},
        chimney=record(height=NUMBER),
    )
    after = kilns(
        "fuel",
        shelves=NUMBER | {"description": "Shelves to stack, from the floor up.", "maximum": 8},
        fuel=TEXT | {"enum": ["gas", "wood", "electric"]},
        vent=record(open={"type": "boolean"}),
    )
    pods = rule("get list watch", "pods")
    kiln = (
        bundle("1.4.0", before, local=[pods, rule("create", "events")]),
        bundle(
            "2.0.0",
            after,
            cluster=[pods, rule("get", "secrets"), rule("list", "nodes")],
            minKubeVersion="1.30.0",
        ),
    )
    glaze = [], bundle("0.3.0", crd(kind="Glaze"), package="glaze")
    objects = waiting(kiln, glaze)
    hold = {"type": "Upgradeable", "status": "False", "message": "A firing is under way."}
    condition = next(obj for obj in objects if obj["kind"] == "OperatorCondition")
    condition["status"] = {"conditions": [hold]}
    return [
        *objects,
        instance("anagama", shelves=12, fuel="wood", chimney={"height": 9}),
        instance("bottle", shelves=4, fuel="coal"),
        instance("studio", shelves=2, fuel="gas"),
    ]
