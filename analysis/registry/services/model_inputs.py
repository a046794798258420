"""A trained model's inputs other than features: the starter model's result and the age."""

from analysis.models import Assessment
from analysis.models.assessments import MODEL_ID
from analysis.models.learning import FrozenCohort

# Assumed: a model covers this many years beyond its cohort's ages, but never from adults to children.
AGE_MARGIN = 5
ADULT_AGE = 18


def get_starter_result(assessment: Assessment) -> Assessment:
    """Return the version of `assessment` from before a trained model scored it."""
    return (MODEL_ID in assessment.versions and assessment.supersedes) or assessment


def get_starter_probabilities(assessment: Assessment) -> dict[str, float] | None:
    return (get_starter_result(assessment).opinion or {}).get("probabilities")


def get_age_range(cohort: FrozenCohort) -> tuple[int, int] | None:
    if not (ages := [each["age"] for each in cohort.classes if each["age"]]):
        return None
    min_age, max_age = min(age["least"] for age in ages), max(age["most"] for age in ages)
    return max(min_age - AGE_MARGIN, ADULT_AGE if min_age >= ADULT_AGE else 0), max_age + AGE_MARGIN
