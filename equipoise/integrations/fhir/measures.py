"""The code and value of each Observation in a stored result. A missing measure has none."""

from collections.abc import Iterator, Mapping

from analysis.blackouts.result_data import TriageData
from analysis.posturography import labels
from analysis.posturography.stored_results import ResultData, StoredCondition
from analysis.rules import Setting, Urgency
from equipoise.integrations.fhir.elements import Element, build_concept, build_notes, build_quantity

# A name that is unique within the result, and the Observation's own elements.
Measure = tuple[str, Element]


def _build_code(code: str, label: str) -> Element:
    return {"code": build_concept("measure", code, label)}


def _build_numeric_measure(code: str, label: str, value: float, unit: str = "") -> Element:
    return {**_build_code(code, label), "valueQuantity": build_quantity(value, unit)}


def build_urgency_measure(urgency: Urgency) -> Element:
    value = build_concept("urgency", urgency.value, urgency.label)
    return {**_build_code("urgency", "Urgency"), "valueCodeableConcept": value}


def iter_blackout_measures(result: TriageData) -> Iterator[Measure]:
    yield "urgency", build_urgency_measure(Urgency(result["urgency"]))
    if setting := result.get("setting"):
        value = build_concept("setting", setting, Setting(setting).label)
        yield "setting", {**_build_code("setting", "Setting of care"), "valueCodeableConcept": value}
    for flag in result["red_flag_items"]:
        found = build_concept("red-flag", flag["id"], flag["label"])
        yield f"red-flag {flag['id']}", {**_build_code("red-flag", "Red flag"), "valueCodeableConcept": found}
    for name, score in result["scores"].items():
        if score["value"] is not None:
            total = {"valueInteger": score["value"], "note": build_notes([score["interpretation"]])}
            yield name, _build_code(name, score["name"]) | total


def iter_balance_measures(result: ResultData) -> Iterator[Measure]:
    if result["composite"] is not None:
        composite = _build_numeric_measure("sot-composite", "SOT composite score", result["composite"])
        note = "The centre of gravity was estimated from the centre of pressure."
        yield (
            "composite",
            composite | {"note": build_notes([note if result["composite_estimated"] else None])},
        )
    for name, label in labels.RATIOS.items():
        if (ratio := (result["ratios"] or {}).get(name)) is not None:
            yield name, _build_numeric_measure(f"sot-ratio-{name}", f"{label} ratio", ratio)
    is_estimate = any(trial["equilibrium_estimated"] for trial in result["trials"] if not trial["left_out"])
    for condition in result["conditions"]:
        code = f"{result['protocol']}-condition-{condition['condition'] or 'unnamed'}"
        if components := list(_iter_condition_components(condition)):
            counts = f"Mean of {condition['trials']} trials, of which {condition['ended_early']} ended early."
            caution = (
                "The equilibrium score is estimated." if is_estimate and condition["equilibrium"] else None
            )
            elements = {"component": components, "note": build_notes([counts, caution])}
            yield code, _build_code(code, condition["label"]) | elements
    for trial in result["tracking"]:
        if not trial["left_out"]:
            observation = _build_code("tracking-trial", "Target-tracking trial")
            components = list(_iter_components(trial["features"], labels.TRACKING_FEATURES))
            yield trial["key"], observation | {"component": components}


def _iter_components(
    values: Mapping[str, float | None], names: Mapping[str, tuple[str, str]]
) -> Iterator[Element]:
    """Yield a component for each known one of `values`. `names` has the label and unit of each."""
    for name, (label, unit) in names.items():
        if (value := values.get(name)) is not None:
            yield _build_numeric_measure(name, label, value, unit)


def _iter_condition_components(condition: StoredCondition) -> Iterator[Element]:
    for name, score in (("equilibrium", condition["equilibrium"]), ("strategy", condition["strategy"])):
        if score is not None:
            yield _build_numeric_measure(name, f"{name.capitalize()} score", score)
    yield from _iter_components(condition["sway"] or {}, labels.MEASURES)
    for name, variant, by_axis in (
        ("apen", "stabilised", condition["apen"]),
        ("apen_as_published", "as published", condition["apen_as_published"]),
        ("apen_highpass", "high-pass", condition["apen_highpass"]),
    ):
        for axis, direction in labels.AXES.items():
            if by_axis and axis in by_axis:
                label = f"Approximate entropy, {variant}, {direction.lower()}"
                yield _build_numeric_measure(f"{name}_{axis}", label, by_axis[axis])
