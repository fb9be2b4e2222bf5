"""A dump masks an instance's values, so it records how they fared against the new schema."""

import hashlib
import json
from collections.abc import Callable
from functools import cached_property

from kubyl_kube.objects import Json, annotations_of
from kubyl_tui.domain.validation import Validator, Violation

JUDGED = "kubyl-tui/judged"


class Judge:
    """Writes and reads the judgements of one schema."""

    def __init__(self, schema: Json) -> None:
        self._schema = schema

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(json.dumps(self._schema, sort_keys=True).encode()).hexdigest()[:16]

    @cached_property
    def _validator(self) -> Validator:
        return Validator(self._schema, quote_values=False)

    def record(self, instance: Json, masked: Json, clean: Callable[[str], str]) -> None:
        """Notes on `masked` what is wrong with `instance`. Raises `UnusableSchema`."""
        self._validator.undecided.clear()
        found = [[clean(v.field), clean(v.problem)] for v in self._validator.violations(instance)]
        judgement = {"violations": found, "undecided": sorted(self._validator.undecided)}
        judgements = json.dumps(_judgements(masked) | {self._digest: judgement})
        masked["metadata"]["annotations"] = annotations_of(masked) | {JUDGED: judgements}

    def recall(self, masked: Json) -> tuple[list[Violation], set[str]] | None:
        """The violations, and the rules that could not be applied. None if it was not judged."""
        try:
            judgement = _judgements(masked)[self._digest]
            found = [Violation(str(field), str(why)) for field, why in judgement["violations"]]
            return found, set(map(str, judgement["undecided"]))
        except (LookupError, TypeError, ValueError):
            return None


def _judgements(masked: Json) -> Json:
    try:
        return dict(json.loads(annotations_of(masked)[JUDGED]))
    except (LookupError, TypeError, ValueError):
        return {}
