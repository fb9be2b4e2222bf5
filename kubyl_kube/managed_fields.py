"""Who wrote an object, and in which API version, as `metadata.managedFields` record that."""

from kubyl_kube.objects import Json, mapping_at, mappings_at

_WRITER = ("manager", "apiVersion", "subresource")


def writers_of(obj: Json) -> list[Json] | None:
    """None if the record was left out, as lists and `kubectl get` do by default."""
    if "managedFields" not in mapping_at(obj, "metadata"):
        return None
    return mappings_at(obj, "metadata", "managedFields")


def keep_only_writers(obj: Json) -> None:
    """For a dump. The sets of fields can be most of an object, and no check reads them."""
    if (entries := writers_of(obj)) is not None:
        brief = [{key: entry[key] for key in _WRITER if key in entry} for entry in entries]
        obj["metadata"]["managedFields"] = brief


def without_managed_fields(obj: Json) -> Json:
    metadata = {k: v for k, v in mapping_at(obj, "metadata").items() if k != "managedFields"}
    return obj if writers_of(obj) is None else obj | {"metadata": metadata}
