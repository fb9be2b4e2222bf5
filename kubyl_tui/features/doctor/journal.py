"""What a repair deletes or rewrites is saved first, beside a record of the steps still open."""

import fcntl
import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

import orjson
from platformdirs import user_state_path

from kubyl_kube.client import Client
from kubyl_kube.documents import read_file, to_yaml, unpack_lists
from kubyl_kube.errors import BadInput
from kubyl_kube.files import write_private
from kubyl_kube.objects import Json, Resource, uid_of
from kubyl_tui.features.doctor.edits import Edit, Repair

_UNFINISHED = ".unfinished"


@dataclass(frozen=True)
class RepairRecord:
    backup: Path
    label: str
    edits: list[Edit]
    """Empty if the record cannot be read."""
    running: bool = False
    """Some process is at work on it, so it has not been interrupted."""


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:40]


def folder_of(client: Client) -> Path:
    # Tunnels give clusters one address, and kubeconfigs give them one name.
    name, server = client.context.name, client.context.cluster["server"].rstrip("/")
    digest = hashlib.sha256(orjson.dumps([name, server])).hexdigest()[:8]
    return user_state_path("kubyl-tui") / "repairs" / f"{_slug(name)[:20]}-{digest}"


def new_backup(client: Client, name: str) -> Path:
    stamp = datetime.now(UTC).strftime("%Y%m%d-%H%M%S-%f")[:-3]
    return folder_of(client) / f"{stamp}-{_slug(name)}.yaml"


def save(backup: Path, objects: Iterable[Json]) -> None:
    """Adds to the file. The copy that it holds of an object is the older one, and stays."""
    documents = read_file(backup) if backup.exists() else []
    held = [obj for document in documents for obj in unpack_lists(document)]
    known = set(map(uid_of, held)) - {""}
    items = held + [restorable(obj) for obj in objects if uid_of(obj) not in known]
    write_private(backup, to_yaml({"apiVersion": "v1", "kind": "List", "items": items}).encode())


def begin(backup: Path, repair: Repair, instances: Iterable[Json]) -> None:
    save(backup, [*instances, *(edit.obj for edit in repair.at_stake)])
    record = {"label": repair.label, "edits": [asdict(edit) for edit in repair.edits]}
    write_private(backup.with_suffix(_UNFINISHED), orjson.dumps(record))


def claim(backup: Path, until: ExitStack) -> None:
    """Marks the repair as running. The system drops the lock if this process is killed."""
    with suppress(FileNotFoundError):
        record = until.enter_context(backup.with_suffix(_UNFINISHED).open("rb"))
        fcntl.flock(record, fcntl.LOCK_SH)


def _is_claimed(path: Path) -> bool:
    with path.open("rb") as record:
        try:
            fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def restorable(obj: Json) -> Json:
    """The server refuses to create an object that has a resourceVersion."""
    dropped = ("resourceVersion", "managedFields")
    return obj | {"metadata": {k: v for k, v in obj["metadata"].items() if k not in dropped}}


def end(backup: Path) -> None:
    try:
        backup.with_suffix(_UNFINISHED).unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(f"{error.filename}: cannot be removed: {error.strerror}") from None


def unfinished(client: Client) -> Iterator[RepairRecord]:
    for path in sorted(folder_of(client).glob(f"*{_UNFINISHED}")):
        try:
            record = orjson.loads(path.read_bytes())
            edits = [
                Edit(each["verb"], Resource(**each["resource"]), each["obj"], each["patch"])
                for each in record["edits"]
            ]
            yield RepairRecord(
                path.with_suffix(".yaml"), str(record["label"]), edits, _is_claimed(path)
            )
        except FileNotFoundError:
            continue  # It has just ended.
        except (OSError, ValueError, KeyError, TypeError):
            yield RepairRecord(path.with_suffix(".yaml"), "", [])
