"""FHIR's data types. No LOINC or SNOMED code has been checked for these measures, so we use our own."""

import re
from collections.abc import Iterable
from typing import Any
from uuid import UUID, uuid5

Element = dict[str, Any]

HL7 = "http://terminology.hl7.org/CodeSystem"
_UCUM = {"cm²": "cm2", "1/cm²": "/cm2", "": "1"}
_NOT_FHIR_TEXT = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def build_coding(system: str, code: str, display: str = "") -> Element:
    return {"system": f"urn:equipoise:{system}", "code": code, "display": display}


def build_concept(system: str, code: str, display: str) -> Element:
    return {"coding": [build_coding(system, code, display)], "text": display}


def build_hl7_concept(system: str, code: str) -> Element:
    return {"coding": [{"system": f"{HL7}/{system}", "code": code}]}


def build_quantity(value: float, unit: str = "") -> Element:
    return {
        "value": value,
        "unit": unit,
        "system": "http://unitsofmeasure.org",
        "code": _UCUM.get(unit, unit),
    }


def build_notes(texts: Iterable[str | None]) -> list[Element]:
    return [{"text": text} for text in texts]


def derive_id(owner: UUID, name: str) -> str:
    """Return a stable id for a resource that has no database row."""
    return str(uuid5(owner, name))


def to_urn(resource_id: object) -> str:
    return f"urn:uuid:{resource_id}"


def build_reference(resource_id: object) -> Element:
    return {"reference": to_urn(resource_id)}


def prune_empty(value: Any) -> Any:
    """Remove the nulls, empty values and control characters that FHIR forbids. False and 0 stay."""
    if isinstance(value, dict):
        return {
            name: pruned_item
            for name, item in value.items()
            if (pruned_item := prune_empty(item)) is not None
        } or None
    if isinstance(value, list):
        return [pruned_item for item in value if (pruned_item := prune_empty(item)) is not None] or None
    if isinstance(value, str):
        return _NOT_FHIR_TEXT.sub(" ", value).strip() or None
    return value
