"""The JSON of metrics and validation reports. Its keys are stored, and documented in docs/training.md."""

from collections.abc import Sequence
from typing import NotRequired, ReadOnly, TypedDict

# Lower and upper 95% limits.
type Interval = list[float]
type Cell = str | float | Interval | None

# "class" is a keyword, so it needs the functional syntax.
ClassEntry = TypedDict("ClassEntry", {"class": str})


class CalibrationBin(TypedDict):
    rows: int
    predicted: float
    observed: float
    interval: Interval
    hits: NotRequired[int]  # In monitoring only.


class ClassCalibration(ClassEntry):
    calibration: list[CalibrationBin]


class ClassMetrics(ClassCalibration):
    rows: int
    correct: int
    sensitivity: float | None
    sensitivity_interval: Interval | None
    specificity: float | None
    specificity_interval: Interval | None
    ppv: float | None
    npv: float | None
    f1: float | None
    mcc: float | None
    auc: float | None
    roc: list[dict[str, float]]
    decision_curve: list[dict[str, float]]


class ClassResults(TypedDict):
    """The keys that validation and monitoring share, so that the same charts draw both."""

    classes: list[str]
    confusion: list[list[int]]
    per_class: ReadOnly[Sequence[ClassCalibration]]


class Summary(TypedDict):
    rows: int
    people: int
    correct: int
    accuracy: float | None
    accuracy_interval: Interval | None
    balanced_accuracy: float | None
    auc: float | None
    auc_interval: Interval | None
    brier: float | None


class Subgroup(Summary):
    by: str
    group: str


class Performance(Summary, ClassResults):
    per_class: list[ClassMetrics]
    subgroups: list[Subgroup]
    is_simulated: NotRequired[bool]  # Set for display; never stored.


class Baseline(TypedDict):
    id: str
    name: str
    rows: int
    auc: float | None
    auc_interval: Interval | None
    accuracy: float
    brier: float | None
    difference: float | None
    difference_interval: Interval | None
    beaten: bool


class CohortClass(ClassEntry):
    rows: int
    people: int
    mean_age: float | None
    sex: dict[str, int]


class CohortSummary(TypedDict):
    hash: str
    classes: list[CohortClass]


class FeatureSummary(TypedDict):
    name: str
    used: bool
    missing: float
    importance: float
    importance_sd: float
    helped_in_folds: float
    selected_in_folds: float
    yes_no: bool
    share_by_class: list[float | None]


class Headline(TypedDict):
    name: str
    correct: int
    rows: int


class PublishedTable(TypedDict):
    title: str
    columns: list[str]
    rows: list[list[Cell]]
    note: str


class EliminationStep(TypedDict):
    variant: str
    features: int
    error: float
    chosen: bool


class PublishedAnalysis(TypedDict):
    """A paper's analysis, repeated on this cohort."""

    headlines: list[Headline]
    tables: list[PublishedTable]
    elimination: list[EliminationStep]


class RowPrediction(TypedDict):
    row: str | int
    person: int
    label: str
    predicted: str
    probabilities: list[float]


class Report(Performance):
    recipe: str
    recipe_title: str
    beats_baselines: bool
    warnings: list[str]
    notes: list[str]
    auc_by_repeat: list[float | None]
    baselines: list[Baseline]
    method: str
    method_settings: str
    holds_rows: bool
    methods_chosen: dict[str, int]
    cohort: CohortSummary
    features: list[FeatureSummary]
    as_published: PublishedAnalysis | None
    assumed_settings: list[str]
    methods_text: str
    seed: int
    effort: dict[str, int]
    library_versions: dict[str, str]
    predictions: NotRequired[list[RowPrediction]]  # Stored as `HeldOutPrediction` rows instead.


def build_row_prediction(
    row: str | int, person: int, label: str, classes: Sequence[str], probabilities: list[float]
) -> RowPrediction:
    predicted = classes[probabilities.index(max(probabilities))]
    return RowPrediction(
        row=row, person=person, label=label, predicted=predicted, probabilities=probabilities
    )
