"""Build a cohort from a table, with defaults that avoid label leakage."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.learning import columns
from analysis.learning.cohort import (
    MAX_CLASSES,
    MAX_FEATURES,
    MAX_ROWS,
    MIN_PEOPLE_PER_CLASS,
    Cohort,
    CohortError,
    find_varying_mask,
)
from analysis.learning.sentinels import check_sentinels, mask_missing_values
from analysis.tables import get_column
from analysis.tables.errors import quote_cell


def build_cohort_from_table(
    table: pd.DataFrame,
    label: str,
    *,
    features: Sequence[str] | None = None,
    group: str | None = None,
    age: str | None = None,
    sex: str | None = None,
    weight: str | None = None,
    witness: Sequence[str] = (),
    positive: str | None = None,
    missing_values: Sequence[str] = (),
    real_values: Sequence[str] = (),
) -> Cohort:
    """Build a cohort from the result of `read_table`. Arguments name columns; `label` may be "Falls>0".

    A suspected missing-data code such as 999 raises `TableError` unless `missing_values` or `real_values`
    lists it, as "999" or "column=999". Omissions and assumptions are listed in the cohort's `notes`.
    """
    try:
        _check_size(table, features)
        notes = list(table.attrs.get("notes", []))
        table = mask_missing_values(table, missing_values, group, notes)
        label_column, labels, comparison = columns.read_label(table, label)
        if unlabelled := int((labels == "").sum()):
            notes.append(f"Rows left out for having no label: {unlabelled}.")
        table, labels = table[labels != ""], labels[labels != ""]
        if table.empty:
            raise CohortError(f"No row has a value in the label column {quote_cell(label_column)}.")
        described = table.drop(columns=label_column)
        if group is None and (group := columns.find_person_column(described, labels)):
            notes.append(f"Column {quote_cell(group)} was taken to identify people.")
        age = age or _resolve_demographic_column("age", columns.find_age_column(described), features, notes)
        sex = sex or _resolve_demographic_column("sex", columns.find_sex_column(described), features, notes)
        group, age, sex, weight = (
            name and str(get_column(table, name).name) for name in (group, age, sex, weight)
        )
        if features is None:
            others = [name for name in table.columns if name not in (label_column, group, age, sex, weight)]
            values = _select_default_features(table[others], labels, notes)
        else:
            reserved_columns = {label_column: "label", group or "": "person's identifier"}
            values = _read_named_features(table, features, reserved_columns)
        matrix = np.column_stack(list(values.values()))
        witnessed = {str(get_column(table, name).name) for name in witness}
        cohort = Cohort.from_arrays(
            matrix,
            labels,
            feature_names=list(values),
            witness_features=[name for name in values if _is_witness_feature(name, witnessed)],
            people=_read_person_ids(table[group]) if group else _infer_person_ids(matrix, notes),
            positive=positive or comparison,
            age=columns.parse_measure(table[age]) if age else None,
            sex=columns.parse_sexes(table[sex]) if sex else None,
            weight=columns.parse_measure(table[weight]) if weight else None,
            row_names=table.index,
            notes=notes,
        )
    except CohortError as error:
        raise CohortError(": ".join(filter(None, [table.attrs.get("file"), str(error)]))) from None
    measured = {*values, age, weight, comparison and label_column}
    check_sentinels(table, [name for name in table.columns if name in measured], real_values)
    return cohort


def _is_witness_feature(name: str, witness_columns: set[str]) -> bool:
    return name.split("=")[0] in witness_columns or name.casefold().startswith("witness")


def _check_size(table: pd.DataFrame, features: Sequence[str] | None) -> None:
    if len(table) > MAX_ROWS:
        raise CohortError(f"The table has {len(table):,} rows, and the limit is {MAX_ROWS:,}.")
    if len(features or table.columns) > 2 * MAX_FEATURES:
        raise CohortError(f"The table has too many columns. Name at most {MAX_FEATURES:,} as features.")


def _resolve_demographic_column(
    role: str, column: str | None, features: Sequence[str] | None, notes: list[str]
) -> str | None:
    """Return `column` as a baseline when `features` is None, since as a default feature it could confound."""
    if column and features is None:
        notes.append(f"Column {quote_cell(column)} was taken as the {role}: a baseline, and not a feature.")
        return column
    if column:
        notes.append(f"Give {quote_cell(column)} as the {role}, to compare the model with {role} alone.")
    return None


def _read_named_features(
    table: pd.DataFrame, names: Sequence[str], reserved_columns: dict[str, str]
) -> dict[str, np.ndarray]:
    values = {}
    for column in (get_column(table, name) for name in names):
        name = str(column.name)
        if name in reserved_columns:
            raise CohortError(
                f"Column {quote_cell(name)} is the {reserved_columns[name]}, so it cannot be a feature."
            )
        numbers = columns.encode_numbers(column)
        values.update(columns.to_indicators(column) if numbers is None else {name: numbers})
    if not values:
        raise CohortError("Name at least one feature.")
    return values


def _select_default_features(
    table: pd.DataFrame, labels: pd.Series, notes: list[str]
) -> dict[str, np.ndarray]:
    values, excluded = {}, defaultdict(list)
    for name in table.columns:
        if columns.is_metadata_column(name) or columns.is_person_identifier(table[name]):
            excluded["identifiers or dates"].append(name)
        elif (numbers := columns.encode_numbers(table[name])) is None:
            excluded["text"].append(name)
        elif not find_varying_mask(numbers):
            excluded["empty or constant"].append(name)
        elif columns.is_row_counter(numbers):
            excluded["row numbers"].append(name)
        elif columns.are_spreadsheet_dates(numbers):
            excluded["identifiers or dates"].append(name)
        elif _is_label_encoding(numbers, labels):
            excluded["the label in another form"].append(name)
        else:
            values[name] = numbers
    reasons = [
        f"Left out as {reason}: {', '.join(map(quote_cell, names))}." for reason, names in excluded.items()
    ]
    if not values:
        raise CohortError(" ".join(["No column can serve as a feature.", *reasons]))
    notes.extend(reasons)
    return values


def _is_label_encoding(numbers: np.ndarray, labels: pd.Series) -> bool:
    """Return whether `numbers` map one-to-one to `labels`, as a diagnosis code does."""
    known = ~np.isnan(numbers)
    pairs = set(zip(numbers[known].tolist(), labels[known], strict=True))
    return (
        len(pairs) == len(set(numbers[known])) == labels[known].nunique() == labels.nunique() <= MAX_CLASSES
    )


def _read_person_ids(column: pd.Series) -> list[str]:
    people = columns.to_categories(column)
    if len(blank := people.index[people == ""]):
        raise CohortError(
            f"Line {blank[0]} has no person in column {quote_cell(str(column.name))}. Fill it in, since a "
            "person's rows must be validated together."
        )
    return people.tolist()


def _infer_person_ids(matrix: np.ndarray, notes: list[str]) -> list[int] | None:
    """Give identical rows one person id, or return None if the duplicates could arise by chance."""
    # Constant rows stay distinct, since many people answer "no" to everything.
    tiebreaker = np.where(find_varying_mask(matrix.T), 0, np.arange(1, len(matrix) + 1))
    rows = np.column_stack([np.nan_to_num(matrix, nan=np.inf), tiebreaker])
    distinct, person = np.unique(rows, axis=0, return_inverse=True)
    count, repeats = len(distinct), len(matrix) - len(distinct)
    shares = (np.unique(column, return_counts=True)[1] / count for column in distinct.T[:-1])
    chance_pairs = count**2 / 2 * np.prod([(share**2).sum() for share in shares])
    if not repeats or chance_pairs >= 1 or count < 2 * MIN_PEOPLE_PER_CLASS:
        notes.append("Each row was taken to be a different person. If not, name the column that groups them.")
        return None
    notes.append(f"Exact repeats of a row, taken to be the same person: {repeats}.")
    return person.tolist()
