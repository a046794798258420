import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.errors import InputError
from analysis.learning import Cohort, CohortError, build_cohort_from_table
from analysis.learning.sample import Sample
from analysis.tables import read_table
from tests.analysis.learning.cohorts import build_csv, make_separable_data

SWAY = np.random.default_rng(0).normal(5, 1, 40).round(3).tolist()
LABELS = ["TBI"] * 20 + ["normal"] * 20


def build_cohort(label="diagnosis", options=None, **columns):
    content = build_csv(**{"diagnosis": LABELS, "sway": SWAY, **columns})
    return build_cohort_from_table(read_table("clinic.csv", content), label, **(options or {}))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"label": "outcome"}, "clinic.csv: there is no column “outcome”"),
        (
            {"sway": [*SWAY[:5], "fell", *SWAY[6:]]},
            "clinic.csv, line 7: “fell” in column “sway” is not a number",
        ),
        ({"pale": ["yes", "no"] * 19 + ["no", "maybe"]}, "line 41: “maybe” in column “pale”"),
        (
            {"diagnosis": ["UVW"] * 3 + LABELS[3:]},
            "clinic.csv: .*“UVW” has 3 people. Each class needs at least 10",
        ),
        ({"patient": [n // 5 for n in range(40)]}, "has 4 people"),
        ({"patient": ["", *range(39)]}, "Line 2 has no person"),
        ({"diagnosis": ["TBI"] * 40}, "At least two classes"),
        ({"diagnosis": [""] * 40}, "No row has a value"),
        ({"diagnosis": [0, 1] * 19 + [2, 3]}, "such as “Falls>0”"),
        ({"diagnosis": SWAY}, "40 different values"),
        ({"label": "sway>high"}, "needs a number"),
        ({"sway": [1] * 40}, "No column can serve.*constant"),
        ({"sway": [1e30, *SWAY[1:]]}, "too large"),
        ({"options": {"features": ["sway", "Diagnosis"]}}, "is the label"),
        ({"options": {"features": []}}, "at least one feature"),
        ({"options": {"positive": "stroke"}}, "“stroke” must be one of"),
        ({"options": {"age": "age"}, "age": [-99] * 40}, "ages include -99"),
    ],
)
def test_a_table_is_refused_with_the_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        build_cohort(**arguments)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"people": [1, 2]}, "2 people for 60 labels"),
        ({"feature_names": list("aabcd")}, "a name of its own"),
        ({"current": np.full((60, 2), 0.5)}, "Give `classes`"),
        ({"classes": ["0", "2"]}, "“1” is not one of the classes"),
    ],
)
def test_arrays_are_refused_with_the_cause(options, cause):
    with pytest.raises(CohortError, match=cause):
        Cohort.from_arrays(*make_separable_data(), **options)


def test_columns_that_would_give_the_answer_away_are_not_features_by_default():
    cohort = build_cohort(
        options={"age": "years"},
        PatientID=[n * 7 % 40 for n in range(40)],
        sample_id=[n * 3 % 40 for n in range(40)],
        n=range(40),
        code=[7] * 20 + [2] * 20,
        years=[60, 61] * 20,
        site=["north", "south"] * 20,
        seen=[44000 + n * 7 % 40 for n in range(40)],
        aid=["No", "No", "No", "Stick"] * 10,
    )
    assert cohort.feature_names == ("sway",)
    assert all(
        f"“{name}”" in " ".join(cohort.notes) for name in ("PatientID", "sample_id", "n", "code", "site")
    )


@pytest.mark.parametrize(
    "columns",
    [
        {"Subject": [n // 2 for n in range(40)]},
        {"id": range(40), "who": [f"P{n // 2}" for n in range(40)]},
        {"sway": np.repeat(SWAY[:20], 2), "speed": np.repeat(SWAY[20:], 2)},
    ],
)
def test_a_persons_rows_are_joined_even_if_no_group_is_named(columns):
    assert build_cohort(**columns).people.tolist() == [n // 2 for n in range(40)]


def test_a_few_answers_that_agree_do_not_make_one_person():
    assert build_cohort(sway=[0, 1] * 20, pale=[0, 0, 1, 1] * 10).people_per_class == [20, 20]


def test_words_become_numbers_and_not_knowing_stays_missing():
    cohort = build_cohort(
        options={"features": ["pale", "aura", "eyes"]},
        pale=["Yes", "no", "don't know", ""] * 10,
        aura=["never", "Rarely", "always", "NA"] * 10,
        eyes=["open", "shut", "Open", ""] * 10,
    )
    assert cohort.feature_names == ("pale", "aura", "eyes=shut")
    np.testing.assert_array_equal(cohort.features[:4], [[1, 0, 0], [0, 1, 1], [np.nan, 4, 0], [np.nan] * 3])


def test_spellings_of_a_label_are_one_class_and_the_disease_is_positive():
    cohort = build_cohort(diagnosis=["tbi", "", *LABELS[2:]])
    assert (cohort.classes, cohort.people_per_class) == (("normal", "TBI"), [20, 19])
    assert cohort.row_names[:2] == ("2", "4")


def test_unicode_spellings_of_a_class_are_one_class_in_the_table_and_in_the_options():
    spellings = ["Ménière's", "Ménière's", "Me\u0301nie\u0300re's", "MÉNIÈRE’S", "Meniere's"]
    labels = spellings * 4 + ["other  cause", "ｏｔｈｅｒ\u00a0cause"] * 10
    cohort = build_cohort(diagnosis=labels, options={"positive": spellings[2]})
    assert (cohort.classes[1], cohort.people_per_class) == ("Ménière's", [20, 20])
    assert build_cohort(f"diagnosis={spellings[2]}", diagnosis=labels).labels.tolist() == [1] * 20 + [0] * 20


def test_age_and_sex_are_baselines_unless_the_features_are_named():
    people = {"Age": [70, 71] * 10 + [30, 31] * 10, "Gender": [1, 2] * 20}
    found, named = build_cohort(**people), build_cohort(options={"features": ["sway", "age"]}, **people)
    assert (found.feature_names, found.age[0], found.sex[0]) == (("sway",), 70, "1")
    assert (named.feature_names, named.age) == (("sway", "Age"), None)
    assert "Give “Age” as the age" in " ".join(named.notes)
    assert build_cohort(age=["18-39", "40-64"] * 20).age is None


def test_a_comparison_is_a_label_and_its_column_is_no_feature():
    cohort = build_cohort("falls > 0", Falls=[0, 3, 1, ""] * 10)
    assert cohort.classes == ("not Falls > 0", "Falls > 0")
    assert cohort.labels.tolist() == [0, 1, 1] * 10
    assert cohort.feature_names == ("sway",)


def test_a_cohort_is_frozen_and_its_hash_follows_its_content():
    X, y = make_separable_data()
    cohort, same = Cohort.from_arrays(X, y), Cohort.from_arrays(X, y, people=[f"p{n}" for n in range(60)])
    X[0, 0] += 1e-9
    assert cohort.hash == same.hash != Cohort.from_arrays(X, y).hash
    with pytest.raises(ValueError, match="read-only"):
        cohort.features[0, 0] = 1


def test_probability_columns_follow_their_classes():
    X, y = make_separable_data()
    labels, starter = np.array(["tbi", "normal"])[y], np.tile([0.6, 0.2, 0.2], (60, 1))
    cohort = Cohort.from_arrays(X, labels, classes=["tbi", "unseen", "normal"], starter=starter)
    assert dict(zip(cohort.classes, cohort.current[0], strict=True)) == pytest.approx(
        {"tbi": 0.75, "normal": 0.25}
    )


@given(st.lists(st.integers(1, 4), min_size=30, max_size=50), st.integers(0, 99))
def test_folds_are_stratified_and_never_divide_a_person(rows_each, seed):
    person, rng = np.repeat(np.arange(len(rows_each)), rows_each), np.random.default_rng(seed)
    sample = Sample.build(Cohort.from_arrays(rng.random((len(person), 1)), person % 3, people=person))
    folds = list(sample.iter_folds(5, rng))
    assert (sum(test for _, test in folds) == 1).all()
    assert all(set(person[training]).isdisjoint(person[test]) for training, test in folds)
    people = np.array([np.bincount(np.unique(person[test]) % 3) for _, test in folds])
    assert np.ptp(people, axis=0).max() <= 1
