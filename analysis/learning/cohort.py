"""The immutable dataset that a model is trained on."""

import hashlib
import json
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self
from unicodedata import normalize

import numpy as np
from numpy.typing import ArrayLike

from analysis.errors import InputError
from analysis.tables.errors import quote_cell

# Two people for each of the five folds.
MIN_PEOPLE_PER_CLASS = 10
MAX_CLASSES = 20
MAX_ROWS = 20_000
MAX_FEATURES = 1_000
MAX_REPEATS = 50
MAX_SEED = 2**32 - 1
# Trees use float32, and scaling squares each value.
MAX_MAGNITUDE = 1e15

_UNAFFECTED = {"0", "no", "n", "false", "negative", "normal", "healthy", "control", "controls", "absent"}


class CohortError(InputError):
    """A cohort that cannot be validated."""


@dataclass(frozen=True, eq=False)
class Cohort:
    """Labelled rows of features. Create one with `from_arrays` or `build_cohort_from_table`."""

    feature_names: tuple[str, ...]
    features: np.ndarray
    classes: tuple[str, ...]
    """With two classes, the second is the positive one."""
    labels: np.ndarray
    """Each row's index into `classes`."""
    people: np.ndarray
    """Each row's person, numbered from zero in order of appearance. No identifier is kept."""
    row_names: tuple[str, ...]
    witness: np.ndarray
    """Mask of the features that a witness reports, which may all be missing."""
    age: np.ndarray | None = None
    sex: np.ndarray | None = None
    weight: np.ndarray | None = None
    current: np.ndarray | None = None
    starter: np.ndarray | None = None
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for field in fields(self):
            if isinstance(value := getattr(self, field.name), np.ndarray):
                value.setflags(write=False)

    @classmethod
    def from_arrays(
        cls,
        features: ArrayLike,
        labels: Iterable[object],
        *,
        feature_names: Sequence[str] | None = None,
        witness_features: Collection[str] = (),
        people: Iterable[object] | None = None,
        classes: Sequence[str] | None = None,
        positive: str | None = None,
        age: ArrayLike | None = None,
        sex: Iterable[str | None] | None = None,
        weight: ArrayLike | None = None,
        current: ArrayLike | None = None,
        starter: ArrayLike | None = None,
        row_names: Iterable[object] | None = None,
        notes: Iterable[str] = (),
    ) -> Self:
        """Validate the arrays and return a cohort. NaN or None is a missing number; "" or None a missing sex.

        `current` holds the probabilities of the model in use, which must not have been trained on these rows;
        it defaults to `starter`, those of the starter model. Both need `classes` to name their columns, and
        take a row of NaN where the model declined.
        """
        names = [str(label) for label in labels]
        rows = len(names)
        matrix = _to_float_array("features", features, (rows, -1))
        columns = tuple(f"feature {n + 1}" for n in range(matrix.shape[1]))
        if feature_names is not None:
            columns = tuple(map(str, feature_names))
        _check_features(matrix, columns)
        order = _order_classes(names, classes, positive)
        if classes is None and (current is not None or starter is not None):
            raise CohortError("Give `classes` to say which class each column of probabilities belongs to.")

        def parse_probabilities(description: str, values: ArrayLike | None) -> np.ndarray | None:
            if values is None or classes is None:
                return None
            array = _to_float_array(description, values, (rows, len(classes)))
            if ((array < 0) | (array > 1)).any():
                raise CohortError(f"The {description} must lie between 0 and 1.")
            reordered = np.maximum(array[:, [list(classes).index(name) for name in order]], 1e-9)
            return None if np.isnan(reordered).all() else reordered / reordered.sum(axis=1, keepdims=True)

        numbering: dict[object, int] = {}
        persons = [numbering.setdefault(p, len(numbering)) for p in _to_row_list("people", people, rows)]
        prior = parse_probabilities("starter model's probabilities", starter)
        cohort = cls(
            feature_names=columns,
            features=matrix,
            classes=order,
            labels=np.array([order.index(name) for name in names]),
            people=np.array(persons),
            row_names=tuple(str(name) for name in _to_row_list("row names", row_names, rows)),
            witness=np.array([name in witness_features for name in columns]),
            age=_to_measure_array("ages", age, rows),
            sex=None if sex is None else np.array([x or "" for x in _to_row_list("sexes", sex, rows)]),
            weight=_to_measure_array("weights", weight, rows),
            current=prior if current is None else parse_probabilities("current probabilities", current),
            starter=prior,
            notes=tuple(notes),
        )
        cohort._check_class_sizes()
        return cohort

    @property
    def people_per_class(self) -> list[int]:
        return [len(np.unique(self.people[self.labels == index])) for index in range(len(self.classes))]

    @property
    def base_rates(self) -> np.ndarray:
        return np.bincount(self.labels) / len(self.labels)

    @cached_property
    def hash(self) -> str:
        """SHA-256 of everything that training reads."""
        arrays = (self.features, self.witness, self.labels, self.people, self.age, self.sex, self.weight)
        content = [None if a is None else a.tolist() for a in (*arrays, self.current, self.starter)]
        return hashlib.sha256(json.dumps([self.feature_names, self.classes, content]).encode()).hexdigest()

    def _check_class_sizes(self) -> None:
        small = [
            f"{quote_cell(name)} has {count} {'person' if count == 1 else 'people'}"
            for name, count in zip(self.classes, self.people_per_class, strict=True)
            if count < MIN_PEOPLE_PER_CLASS
        ]
        if small:
            hint = " A comparison, such as “Falls>0”, turns a count into two classes."
            raise CohortError(
                f"Too few people to validate: {', '.join(small)}. Each class needs at least "
                f"{MIN_PEOPLE_PER_CLASS}. Add people, or merge or leave out the small classes."
                + (hint if all(map(str.isdigit, self.classes)) else "")
            )


def normalise_spelling(text: str) -> str:
    """Normalise case, accents, apostrophes and spacing in `text`, and reduce "1.0" to "1"."""
    bare = re.sub("[\u0300-\u036f]", "", normalize("NFKD", text).casefold()).replace("’", "'")
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", " ".join(bare.split()))


def find_varying_mask(features: np.ndarray) -> np.ndarray:
    """Return a mask of the columns with at least two distinct values."""
    return np.fmax.reduce(features, axis=0) > np.fmin.reduce(features, axis=0)


def _to_row_list(description: str, values: Iterable[Any] | None, rows: int) -> list[Any]:
    listed = list(range(1, rows + 1) if values is None else values)
    if len(listed) != rows:
        raise CohortError(f"There are {len(listed)} {description} for {rows} labels.")
    return listed


def _to_float_array(description: str, values: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    if not shape[0]:
        raise CohortError("The cohort has no labelled rows.")
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise CohortError(f"The {description} must be numbers: {error}.") from error
    if array.ndim != len(shape) or any(n not in (-1, m) for n, m in zip(shape, array.shape, strict=True)):
        raise CohortError(
            f"The {description} have the shape {array.shape}, which does not fit {shape[0]} labels."
        )
    return array


def _to_measure_array(description: str, values: ArrayLike | None, rows: int) -> np.ndarray | None:
    if values is None:
        return None
    array = _to_float_array(description, values, (rows,))
    if len(invalid := array[(array < 0) | (array > MAX_MAGNITUDE)]):
        raise CohortError(f"The {description} include {invalid[0]:g}. Leave a missing value empty.")
    return None if np.isnan(array).all() else array


def _check_features(matrix: np.ndarray, names: tuple[str, ...]) -> None:
    rows, columns = matrix.shape
    if rows > MAX_ROWS or columns > MAX_FEATURES:
        raise CohortError(
            f"The cohort has {rows:,} rows and {columns:,} features. "
            f"The limits are {MAX_ROWS:,} rows and {MAX_FEATURES:,} features."
        )
    if len(names) != columns or len(set(names)) != columns:
        raise CohortError(f"Each of the {columns} features needs a name of its own.")
    if len(oversized := np.argwhere(np.abs(matrix) > MAX_MAGNITUDE)):
        row, column = oversized[0]
        raise CohortError(
            f"“{names[column]}” holds {matrix[row, column]:g}, which is too large to be a measure."
        )
    if not find_varying_mask(matrix).any():
        raise CohortError("No feature varies from row to row, so there is nothing to learn from.")


def _order_classes(labels: list[str], classes: Sequence[str] | None, positive: str | None) -> tuple[str, ...]:
    present = set(labels)
    if classes is not None and (unknown := sorted(present - set(classes))):
        raise CohortError(f"The label “{unknown[0]}” is not one of the classes: {', '.join(classes)}.")
    order = [name for name in classes or sorted(present) if name in present]
    if len(order) < 2:
        raise CohortError(f"Every row has the label “{order[0]}”. At least two classes are needed.")
    if len(order) > MAX_CLASSES:
        raise CohortError(
            f"The label has {len(order)} different values, and at most {MAX_CLASSES} classes are supported. "
            "Turn a measure into two classes with a comparison, such as “Falls>0”."
        )
    if positive is not None:
        if len(order) > 2 or normalise_spelling(positive) not in map(normalise_spelling, order):
            raise CohortError(
                f"“{positive}” must be one of exactly two classes; these are {', '.join(order)}."
            )
        order.sort(key=lambda name: normalise_spelling(name) == normalise_spelling(positive))
    elif len(order) == 2:
        # The disease is positive; where the names do not say which that is, the rarer class is.
        order.sort(key=lambda name: (name.casefold() not in _UNAFFECTED, -labels.count(name)))
    return tuple(order)
