"""Triage of a blackout: urgency rules, published scores and the probability of each cause. No Django."""

from analysis.blackouts.case import Case, WitnessSource, read_case
from analysis.blackouts.causes import CAUSES, normalise_base_rates
from analysis.blackouts.estimate import Estimate, FindingContribution, ModelCard
from analysis.blackouts.evidence import build_evidence
from analysis.blackouts.features import feature_vector, list_feature_instruments, list_feature_names
from analysis.blackouts.pathway import apply_trained, triage
from analysis.blackouts.result import TriageResult
from analysis.blackouts.simulation import simulate_case
from analysis.rules import Urgency

__all__ = [
    "CAUSES",
    "Case",
    "Estimate",
    "FindingContribution",
    "ModelCard",
    "TriageResult",
    "Urgency",
    "WitnessSource",
    "apply_trained",
    "build_evidence",
    "feature_vector",
    "list_feature_instruments",
    "list_feature_names",
    "normalise_base_rates",
    "read_case",
    "simulate_case",
    "triage",
]
