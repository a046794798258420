"""Answers as numbers for trained models: ever is 1, never is 0, and anything missing is NaN.

Age is left out, as in the paper, where it reflected how patients were recruited. So is the witness's context.
"""

import math
from collections.abc import Collection

from analysis.blackouts.case import Case
from analysis.result_types import FeatureSet, ModelSlot, ResultType
from questionnaires.instruments import Instruments, Item, Part, load_default_instruments

PATIENT_FEATURES = FeatureSet(
    "blackout-patient", "The patient's answers", ModelSlot("blackout", "Blackouts, patient only")
)
WITNESS_FEATURES = FeatureSet(
    "blackout-patient-and-witness",
    "The patient's and the witness's answers",
    ModelSlot("blackout-with-witness", "Blackouts, with a witness", fallback=PATIENT_FEATURES.slot),
)
BLACKOUT_TEST = ResultType(
    key="blackout",
    label="Blackout questionnaires",
    feature_sets=(PATIENT_FEATURES, WITNESS_FEATURES),
    has_starter_model=True,
    recipe="blackout-forest",
)


def list_feature_names(instruments: Instruments | None = None, *, witness: bool) -> list[str]:
    return list(feature_vector(Case(instruments=instruments or load_default_instruments()), witness=witness))


def list_feature_instruments(instruments: Instruments | None = None, *, witness: bool) -> tuple[str, ...]:
    """Return the instrument keys for the `ModelCard` of a model that is trained on these features."""
    return tuple(
        (instruments or load_default_instruments())[part].key for part in list_feature_parts(witness=witness)
    )


def feature_vector(case: Case, *, witness: bool) -> dict[str, float]:
    """Return the features by name, in a fixed order. A choice gives one `id=value` column for each value."""
    vector = {}
    for part in list_feature_parts(witness=witness):
        for item in case.instruments[part].items.values():
            vector.update(_encode_finding(item, case.reported_findings.get(item.id)))
    return vector


def find_feature_parts(instruments: Instruments, names: Collection[str]) -> list[Part]:
    """Return the parts that hold the features `names`, or every part if one of them is unknown."""
    ids, parts = _extract_item_ids(names), list_feature_parts(witness=True)
    if not ids <= instruments.items.keys():
        return list(parts)
    return [part for part in parts if not ids.isdisjoint(instruments[part].items)]


def compute_answered_fraction(case: Case, names: Collection[str]) -> float:
    """Return the fraction of the items behind the features `names` that have a known answer."""
    ids = _extract_item_ids(names)
    return len(ids & case.reported_findings.keys()) / len(ids)


def list_feature_parts(*, witness: bool) -> tuple[Part, ...]:
    return ("patient", "history", "witness") if witness else ("patient", "history")


def _extract_item_ids(names: Collection[str]) -> set[str]:
    return {name.partition("=")[0] for name in names}


def _encode_finding(item: Item, finding: str | float | None) -> dict[str, float]:
    if item.type != "choice":
        return {item.id: math.nan if finding is None else float(finding)}
    return {
        f"{item.id}={choice.value}": math.nan if finding is None else float(finding == choice.value)
        for choice in item.choices
    }
