from clinic.models.audit import AuditEvent
from clinic.models.episodes import ConfirmedDiagnosis, Episode
from clinic.models.identifiers import ErasedIdentifier, IdentifierSystem, PatientIdentifier
from clinic.models.patients import Patient
from clinic.models.records import ClinicRecord
from clinic.models.staff import Clinic, Membership, Role, User
from clinic.models.tokens import ApiToken

__all__ = [
    "ApiToken",
    "AuditEvent",
    "Clinic",
    "ClinicRecord",
    "ConfirmedDiagnosis",
    "Episode",
    "ErasedIdentifier",
    "IdentifierSystem",
    "Membership",
    "Patient",
    "PatientIdentifier",
    "Role",
    "User",
]
