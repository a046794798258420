"""A trained model, which predicts, explains a prediction, and declines out-of-distribution input."""

import platform
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Self

import numpy as np
from sklearn.svm import SVC

from analysis.learning.classifier import Classifier
from analysis.learning.cohort import MIN_PEOPLE_PER_CLASS, Cohort, find_varying_mask
from analysis.learning.estimators.kernel_bayes import KernelNaiveBayes
from analysis.learning.estimators.lssvm import LSSVM
from analysis.learning.estimators.neighbours import Neighbours
from analysis.learning.explanation import build_background, compute_shapley_values
from analysis.learning.storage import StoredModelError, deserialize_model, serialize_model
from analysis.model_output import MIN_KNOWN_SHARE, STARTER_FEATURE, FeatureContribution

# Assumed: a value is far outside the training range once it is half that range beyond either end.
RANGE_MARGIN = 0.5
# Assumed: the two likeliest classes are not separated when they are closer than this.
SEPARATION = 0.2


@dataclass(frozen=True)
class Prediction:
    probabilities: dict[str, float] | None = None
    label: str | None = None
    separated: bool = False
    """Whether the two highest probabilities differ by at least `SEPARATION`."""
    declined: str | None = None
    """The reason why `probabilities` is None."""
    typical: dict[str, float] | None = None
    pushes: list[FeatureContribution] = field(default_factory=list)
    """Strongest first, in log-odds: softmax(log `typical` + every push) gives `probabilities`."""


@dataclass(frozen=True, eq=False)
class TrainedModel:
    classes: tuple[str, ...]
    feature_names: tuple[str, ...]
    base_rates: dict[str, float]
    recipe: str
    seed: int
    cohort_hash: str
    library_versions: dict[str, str]
    classifier: Classifier
    used: np.ndarray
    """Indices of the features that the classifier reads."""
    ranges: np.ndarray
    """The minimum and maximum training value of each feature."""
    optional: np.ndarray
    """Mask of witness features, which may all be missing if enough training patients had no witness."""
    background: np.ndarray
    reference_probabilities: np.ndarray
    """The probabilities of the reference cases at training time, checked on loading."""

    @classmethod
    def build(cls, classifier: Classifier, cohort: Cohort, recipe: str, seed: int) -> Self:
        X, witness = cohort.features, cohort.witness
        unwitnessed = np.unique(cohort.people[np.isnan(X[:, witness]).all(axis=1)])
        background = build_background(X, np.random.default_rng(seed))
        return cls(
            classes=cohort.classes,
            feature_names=cohort.feature_names,
            base_rates=dict(zip(cohort.classes, cohort.base_rates.tolist(), strict=True)),
            recipe=recipe,
            seed=seed,
            cohort_hash=cohort.hash,
            library_versions=get_library_versions(),
            classifier=classifier,
            used=np.intersect1d(classifier.scorer.preparation.columns, np.flatnonzero(find_varying_mask(X))),
            ranges=np.stack([np.fmin.reduce(X, axis=0), np.fmax.reduce(X, axis=0)]),
            optional=witness & (len(unwitnessed) >= MIN_PEOPLE_PER_CLASS),
            background=background,
            reference_probabilities=_score_reference_cases(classifier, background, len(cohort.classes)),
        )

    @property
    def method(self) -> str:
        return self.classifier.method

    @property
    def uses_starter(self) -> bool:
        return self.classifier.scorer.uses_starter

    @property
    def holds_rows(self) -> bool:
        """Whether the estimator is instance-based, so that its file contains training rows."""
        return isinstance(self.classifier.scorer.estimators[0], SVC | LSSVM | Neighbours | KernelNaiveBayes)

    def predict(
        self,
        features: Mapping[str, float | None],
        starter: Mapping[str, float] | None = None,
        *,
        explain: bool = True,
        get_label: Callable[[str], str] = str,
    ) -> Prediction:
        """Score one patient. A feature that is absent, None or NaN is missing; unknown names are ignored.

        `starter` holds the starter model's probabilities, which a model that `uses_starter` needs.
        `get_label` maps a feature name to the label used in `Prediction.declined`.
        """
        patient = np.array([features.get(name) for name in self.feature_names], dtype=float)
        if reason := self.find_decline_reason(patient, get_label):
            return Prediction(declined=reason)
        offsets = None
        if self.uses_starter:
            prior = np.array([(starter or {}).get(name) for name in self.classes], dtype=float)
            if not np.isfinite(prior).all():
                return Prediction(declined="This model builds on the starter model, which gave no result.")
            prior = np.maximum(prior, 1e-9)
            offsets = np.log(prior / prior.sum())[None]
        probabilities = self.classifier.predict_proba(patient[None], offsets)[0]
        runner_up, likeliest = np.sort(probabilities)[-2:]
        typical, pushes = self._explain(patient, offsets) if explain else (None, [])
        return Prediction(
            probabilities=self._map_to_classes(probabilities),
            label=self.classes[probabilities.argmax()],
            separated=bool(likeliest - runner_up >= SEPARATION),
            typical=typical,
            pushes=pushes,
        )

    def find_decline_reason(self, patient: np.ndarray, get_label: Callable[[str], str] = str) -> str | None:
        known, expected = ~np.isnan(patient), self.used
        if not known[self.optional].any():
            expected = expected[~self.optional[expected]]
        answered, needed = known[expected].sum(), max(1, int(np.ceil(MIN_KNOWN_SHARE * len(expected) - 1e-9)))
        if answered < needed:
            total = len(expected) or len(self.used)
            return f"Only {answered} of the model's {total} features are known, and it needs {needed}."
        for index in self.used:
            low, high = self.ranges[:, index]
            if abs(patient[index] - (low + high) / 2) > (0.5 + RANGE_MARGIN) * (high - low):
                return (
                    f"{get_label(self.feature_names[index])} is {patient[index]:.4g}, far outside the range "
                    f"that the model learned from ({low:.4g} to {high:.4g})."
                )
        return None

    def to_bytes(self) -> bytes:
        return serialize_model(vars(self))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Load `data`. Raise `StoredModelError` if it is unreadable or its reference probabilities differ."""
        stored = deserialize_model(data)
        try:
            model = cls(**stored)
            current = _score_reference_cases(model.classifier, model.background, len(model.classes))
            unchanged = np.allclose(current, model.reference_probabilities, rtol=0, atol=1e-6)
        except (AttributeError, IndexError, TypeError, ValueError) as error:
            raise StoredModelError("The stored model does not run with the installed libraries.") from error
        if not unchanged:
            upgrades = [
                f"{name} {was} is now {installed}"
                for name, installed in get_library_versions().items()
                if (was := model.library_versions.get(name)) != installed
            ]
            cause = f" ({'; '.join(upgrades)})" if upgrades else ""
            raise StoredModelError(
                f"The model no longer gives the same results for its reference cases{cause}."
            )
        return model

    def _explain(
        self, patient: np.ndarray, offsets: np.ndarray | None
    ) -> tuple[dict[str, float], list[FeatureContribution]]:
        answered = self.used[~np.isnan(patient[self.used])]
        rates = np.array([self.base_rates[name] for name in self.classes])
        typical, shapley_values = compute_shapley_values(
            self.classifier, patient, offsets, answered, self.background, rates
        )
        pushes = [
            FeatureContribution(self.feature_names[index], self._map_to_classes(values))
            for index, values in zip(answered, shapley_values[:-1], strict=True)
        ]
        if self.uses_starter:
            pushes.append(FeatureContribution(STARTER_FEATURE, self._map_to_classes(shapley_values[-1])))
        pushes.sort(key=lambda push: -max(map(abs, push.towards.values())))
        return self._map_to_classes(typical), pushes

    def _map_to_classes(self, values: np.ndarray) -> dict[str, float]:
        return dict(zip(self.classes, values.tolist(), strict=True))


def get_library_versions() -> dict[str, str]:
    libraries = ("equipoise", "numpy", "scipy", "scikit-learn", "skops")
    return {"python": platform.python_version(), **{name: version(name) for name in libraries}}


def _score_reference_cases(classifier: Classifier, background: np.ndarray, class_count: int) -> np.ndarray:
    """Return the probabilities of the `background` rows, with one missing value in every second row."""
    rows = np.arange(len(background))
    cases = background.copy()
    cases[rows[::2], rows[::2] % cases.shape[1]] = np.nan
    starter = np.log((np.eye(class_count)[rows % class_count] + 1) / (class_count + 1))
    return classifier.predict_proba(cases, starter)
