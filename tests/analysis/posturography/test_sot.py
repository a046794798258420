import json

import numpy as np
import pytest

from analysis.errors import InputError
from analysis.posturography import sot
from analysis.posturography.norms import apply_norms, load_norms

NORMAL = {1: 94, 2: 92, 3: 90, 4: 80, 5: 65, 6: 62}


def compute_displacement(*degrees):
    return 0.5527 * 170 * np.sin(np.radians(degrees))


def test_equilibrium_follows_the_swing_and_stops_at_zero():
    assert sot.compute_equilibrium(compute_displacement(3, -2), 170) == pytest.approx(60)
    assert sot.compute_equilibrium(compute_displacement(9, -6), 170) == 0


def test_composite_of_the_worked_example():
    assert sot.compute_composite({1: 94, 2: 92, 3: 90, 4: 80, 5: 105 / 3, 6: 105 / 3}) == pytest.approx(
        64.7, abs=0.05
    )


def test_a_missing_condition_gives_no_composite_and_spares_the_other_ratios():
    means = {c: score for c, score in NORMAL.items() if c != 5}
    assert sot.compute_composite(means) is None
    assert sot.compute_sensory_ratios(means) == {"som": 92 / 94, "vis": 80 / 94, "vest": None, "pref": None}


def test_ratios_survive_falls_throughout_condition_1():
    assert sot.compute_sensory_ratios({**NORMAL, 1: 0}) == {
        "som": None,
        "vis": None,
        "vest": None,
        "pref": 152 / 157,
    }


def test_strategy():
    assert sot.compute_strategy(np.array([-11.12, 11.12])) == pytest.approx(80)


def read_against_norms(changes, age=40, confirmed=True, norms=None):
    means = {c: score for c, score in {**NORMAL, **changes}.items() if score is not None}
    conditions = [{"condition": c, "equilibrium": score} for c, score in means.items()]
    result = {"age": age, "composite": sot.compute_composite(means), "conditions": conditions}
    return apply_norms(result, norms or load_norms(), confirmed=confirmed)


@pytest.mark.parametrize(
    ("changes", "pattern"),
    [
        ({}, "none"),
        ({1: 89.96}, "none"),
        ({5: 0, 6: 0}, "vestibular"),
        ({4: 50, 5: 30, 6: 30}, "surface_dependent"),
        ({2: 70, 3: 70, 5: 30, 6: 30}, "vision_dependent"),
        ({3: 70, 6: 30}, "visual_preference"),
        ({3: 70, 5: 30, 6: 30}, "vestibular_with_preference"),
        ({4: 50}, "mixed"),
        ({1: 55}, "inconsistent"),
        ({5: 0, 6: None}, None),
    ],
)
def test_sensory_pattern(changes, pattern):
    assert read_against_norms(changes).pattern == pattern


def test_unconfirmed_norms_flag_nothing():
    unconfirmed = read_against_norms({5: 0, 6: 0}, confirmed=False)
    assert (unconfirmed.low_conditions, unconfirmed.composite_low, unconfirmed.band) == ((), None, None)
    assert read_against_norms({5: 0, 6: 0}).composite_low


@pytest.mark.parametrize(("age", "limit"), [(9, None), (19.9, None), (59.9, 70), (60, 68), (80, None)])
def test_the_band_follows_completed_years(age, limit):
    result = read_against_norms({}, age)
    assert (result.band and result.band.composite) == limit
    assert result.unavailable == (None if limit else "No reference for this age.")


def test_a_clinic_can_replace_the_norms_but_not_with_overlapping_bands():
    band = {"from_age": 5, "to_age": 12, "conditions": [95, 0, 0, 0, 0, 0], "composite": 50}
    document = {"name": "Children", "source": "Made up for this test", "bands": [band]}
    assert read_against_norms({}, age=9, norms=load_norms(json.dumps(document))).low_conditions == (1,)
    with pytest.raises(InputError, match="overlap"):
        load_norms(json.dumps({**document, "bands": [band, band]}))
