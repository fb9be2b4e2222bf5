"""Templates in the bytes that Go's encoder gives, with the hashes and digests that go with them."""

import json

ONE_CONFIG_MAP = (
    '{"metadata":{"labels":{"tier":"web"}},"spec":{"phases":[{"name":"config","objects":[{"type":'
    '"InlineManifest","inlineManifest":{"apiVersion":"v1","data":{"text":"hello"},"kind":'
    '"ConfigMap","metadata":{"name":"greeting","namespace":"demo"}}}]}],"collisionProtection":'
    '"Prevent"}}'
)
EMPTY_PHASE = '{"spec":{"phases":[{"name":"empty","objects":[]}],"collisionProtection":"Prevent"}}'
EVERY_FIELD = (
    '{"spec":{"phases":[{"name":"a","objects":[{"type":"InlineManifest","inlineManifest":{'
    '"apiVersion":"x.io/v1","kind":"W","metadata":{"name":"w"},"spec":{"Z":{},"n":[3,0.5,1e-7,'
    r'0.00001,1e+21,9007199254740993],"s":"a\u003cb\u0026é\n","z":null}}}],"collisionProtection":'
    '"IfNoController"},{"name":"b","objects":[{"type":"SecretReference","secretRef":{"name":"s",'
    '"namespace":"n","key":"k"},"collisionProtection":"Prevent"}]}],"progressionProbes":[{'
    '"selector":{"type":"GroupKind","groupKind":{"group":"","kind":"Namespace"}},"assertions":[{'
    '"type":"FieldValue","fieldValue":{"fieldPath":"status.phase","value":"Active"}}]},{"selector"'
    ':{"type":"Label","label":{"matchExpressions":[{"key":"k","operator":"Exists"}]}},"assertions"'
    ':[{"type":"ConditionEqual","conditionEqual":{"type":"Ready","status":"True"}},{"type":'
    '"FieldsEqual","fieldsEqual":{"fieldA":"a","fieldB":"b"}}]}],"collisionProtection":"None"}}'
)
HASHES = {
    ONE_CONFIG_MAP: "p9fvb3t1ssgxtxzp2l4l58t9rik52gn71h5wkakrc34",
    EMPTY_PHASE: "2vji20vxhchzx6pe6synt5p0727vwgyv1csobmsdyvmq",
    EVERY_FIELD: "2w45nysfxhibkvxx0lj1eyhqys22i1mt8kifxrnxsliq",
}
FIRST_PHASE_DIGESTS = {
    ONE_CONFIG_MAP: "sha256:f21d76a268ac06a82c43d69891cb99079538a66c797e63a1868cad39a0a8389f",
    EMPTY_PHASE: "sha256:5f5238449bd62980e4cd3755e310c4e7858e1540c42fc81ab650c63eb8ee1744",
    EVERY_FIELD: "sha256:97e43457a89608d980285f612416901540b6f19773d8e0fb73772e3289e1cdb4",
}
EVERY_FIELD_DIGEST_FROM_A_SECRET = (
    "sha256:669dd27fbffaa64e30a8c065219f969b7c2221e90ae57e778a170a812ff3ac98"
)


def first_phase(vector):
    """Its name and its manifests."""
    phase = json.loads(vector)["spec"]["phases"][0]
    return phase["name"], [entry["inlineManifest"] for entry in phase["objects"]]
