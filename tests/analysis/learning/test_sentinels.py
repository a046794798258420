from collections import Counter

import pytest

from analysis.learning import build_cohort_from_table
from analysis.tables import TableError, read_table
from analysis.tables.missing_codes import find_sentinels
from tests.analysis.learning.cohorts import build_csv

AGES = list(range(20, 80))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1.1, 0.4, 2.3, 999], [999]),
        ([1.1, 0.4, 2.3, -99, -99, 9999], [-99, 9999]),
        ([*AGES, 99, 99, 99], [99]),
        ([*AGES, -1, -1], [-1]),
        ([-0.08, 0.6, 0.9, 1.1, 1.4, 2.2, *[-1] * 6], [-1]),
        ([*range(90, 140), *[99] * 5], [99]),
        ([0, 1, 0, 1, 9, 9], [9]),
        ([*AGES, 88, 99], []),
        ([*range(10)] * 5, []),
        ([-1, 0, 1] * 5, []),
        ([-1, 1] * 5, []),
        ([*range(900, 1100)], []),
        ([93, 94, *[95, 96, 97] * 2, *[98, 99] * 5], []),
        ([0, 0, 1, 2, 9], []),
    ],
)
def test_only_a_code_that_does_not_fit_its_column_is_suspected(values, expected):
    assert find_sentinels(Counter(values)) == expected


def build_cohort(label="diagnosis", **options):
    content = build_csv(
        patient=range(980, 1020),
        diagnosis=["tbi", "normal"] * 20,
        velocity=[999, 999.0, *(1 + index / 50 for index in range(38))],
        path=[999, *(970.5 + index * 7 % 60 for index in range(39))],
    )
    return build_cohort_from_table(read_table("clinic.csv", content), label, **options)


def test_a_suspected_code_is_queried():
    with pytest.raises(TableError, match=r"line 2: 999 in “velocity” \(2 rows\) may .* --missing 999"):
        build_cohort()
    with pytest.raises(TableError, match="999 in “velocity”"):
        build_cohort("velocity>1.3", features=["path"])
    assert build_cohort(features=["path"]).feature_names == ("path",)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"missing_values": ["999"]}, 0),
        ({"missing_values": ["Velocity=999"]}, 1),
        ({"real_values": ["999"]}, 3),
    ],
)
def test_a_stated_meaning_is_used(options, expected):
    assert (build_cohort(**options).features == 999).sum() == expected
