"""A patient's record as FHIR R4."""
