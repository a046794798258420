"""Optimistic concurrency control for edit pages and the API.

A revision holds one digest for each value that an author was shown, so it needs no column. The page or API
reply carries it, the write returns it, and the service calls `check_revision` while it holds the row lock.
"""

import hashlib
import json
from collections.abc import Mapping
from decimal import Decimal
from urllib.parse import parse_qsl, urlencode

from django.core.exceptions import ValidationError

DIGEST_LENGTH = 12
MAX_REVISION_LENGTH = 20_000

type FieldValues = Mapping[str, object]


class EditConflictError(ValidationError):
    """The `changed_fields` of `stored_values` differ from the revision that the author was shown."""

    def __init__(self, stored_values: FieldValues, changed_fields: list[str]) -> None:
        super().__init__(
            "Nothing was saved, because this was changed after you opened it.", code="edit_conflict"
        )
        self.stored_values = stored_values
        self.changed_fields = changed_fields


def _normalize_value(value: object) -> object:
    """Give a stored value and the same value cleaned by a form one representation."""
    if isinstance(value, str):
        return value.replace("\r\n", "\n").strip() or None
    if isinstance(value, int | Decimal) and not isinstance(value, bool):
        return float(value)
    return value


def compute_digest(value: object) -> str:
    serialized = json.dumps(_normalize_value(value), sort_keys=True, default=str)
    return hashlib.sha256(serialized.encode()).hexdigest()[:DIGEST_LENGTH]


def compute_revision(values: FieldValues) -> str:
    return urlencode({name: compute_digest(value) for name, value in values.items()})


def parse_revision(revision: str) -> dict[str, str]:
    """Return the digest for each field name in `revision`."""
    digests = dict(parse_qsl(revision))
    if not digests or any(len(digest) != DIGEST_LENGTH for digest in digests.values()):
        raise ValidationError({"revision": "The revision is malformed. Read the record again."})
    return digests


def check_revision(
    revision: str | None, stored_values: FieldValues, new_values: FieldValues | None = None
) -> None:
    """Raise `EditConflictError` if a field in `revision` has a different value in `stored_values`.

    Read `stored_values` under the row lock. An empty `revision` is an unconditional write. A field whose
    stored value equals its value in `new_values` is no conflict, so a repeated request succeeds.
    """
    if not revision:
        return
    changed_fields = []
    for name, seen_digest in parse_revision(revision).items():
        stored_digest = compute_digest(stored_values.get(name))
        if new_values and name in new_values and compute_digest(new_values[name]) == stored_digest:
            continue
        if stored_digest != seen_digest:
            changed_fields.append(name)
    if changed_fields:
        raise EditConflictError(stored_values, changed_fields)
