import json
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest

from analysis.errors import InputError
from analysis.posturography import detail, simulation, starter
from analysis.posturography.choices import Choice
from analysis.posturography.exam import analyse_exam, preview_exam, research_features
from analysis.posturography.exam_loading import parse_exam
from analysis.posturography.readers import SourceFile
from analysis.posturography.readers.writers import write_neurocom
from analysis.posturography.simulation import as_long_csv, as_neurocom_files, simulate_mctsib, simulate_sot

# One trial of each condition keeps these tests quick.
SIX = simulate_sot()[::3]
FILES = as_neurocom_files(SIX)
FALLEN = as_neurocom_files(simulate_sot(seed=1, falls={(6, 2)})[16:17])
REPEAT = as_neurocom_files([replace(simulate_sot("vestibular")[12], file="again_SOT_C5_T1.csv")])


def analyse(files, **options):
    return analyse_exam(files, **{"height_cm": 170, "age": 50, **options})


def find_trial(exam, file):
    return next(trial for trial in exam.trials if trial.file == file.name)


@pytest.fixture(scope="module")
def baseline():
    return analyse(FILES)


def test_a_result_is_plain_json_with_features_for_every_condition(baseline):
    stored = baseline.as_dict()
    assert json.loads(json.dumps(stored)) == stored
    assert sum(stored["probabilities"].values()) == pytest.approx(1)
    assert list(stored["features"]["paper"]) == starter.FEATURES
    assert len(stored["features"]["highpass_sway"]) == 6 * (2 + 12)
    assert stored["binding"] == asdict(starter.RECORDING_SIGNATURE)
    assert all(f"condition {condition} has 1" in stored["incomplete"][0] for condition in range(1, 7))


def test_order_and_renamed_copies_change_nothing(baseline):
    exam = analyse([SourceFile("a copy.csv", FILES[2].data), *reversed(FILES)])
    assert exam.trials == baseline.trials
    assert [(problem.file, problem.is_bad_input) for problem in exam.problems] == [("a copy.csv", False)]


def test_the_hash_does_not_depend_on_name_or_layout(baseline):
    preview = preview_exam(parse_exam([as_long_csv(SIX)]))
    assert [trial.signal_hash for trial in preview.trials] == [trial.signal_hash for trial in baseline.trials]


def test_one_signal_under_two_conditions_is_a_question():
    preview = preview_exam(parse_exam([FILES[0], SourceFile(FILES[5].name, FILES[0].data)]))
    assert "conditions 1 and 6" in preview.provisional[0]


def test_a_stopped_trial_scores_zero_until_the_clinician_decides(baseline):
    files = FILES + FALLEN
    undecided = analyse(files)
    stopped = find_trial(undecided, FALLEN[0])
    assert (stopped.state, stopped.equilibrium, stopped.apen) == ("stopped", 0, None)
    assert undecided.conditions[5].equilibrium == baseline.conditions[5].equilibrium / 2
    assert undecided.provisional
    assert undecided.probabilities == baseline.probabilities

    fall = analyse(files, choices={stopped.key: Choice(outcome="fall")})
    assert (fall.composite, fall.provisional) == (undecided.composite, ())
    fault = analyse(files, choices={stopped.key: Choice(outcome="equipment_fault")})
    assert (fault.composite, fault.provisional, fault.problems) == (baseline.composite, (), ())


def test_repeats_are_averaged_until_one_is_chosen(baseline):
    both = analyse(FILES + REPEAT)
    first, again = find_trial(both, FILES[4]), find_trial(both, REPEAT[0])
    assert both.conditions[4].equilibrium == pytest.approx((first.equilibrium + again.equilibrium) / 2)
    repeat_question, name_question = both.provisional
    assert repeat_question.startswith("Condition 5, trial 1: It was repeated.")
    assert "“again”" in name_question
    for choices in ({first.key: Choice(preferred=True)}, {again.key: Choice(excluded=True)}):
        chosen = analyse(FILES + REPEAT, choices=choices)
        assert (chosen.composite, chosen.provisional, len(chosen.trials)) == (baseline.composite, (), 7)


def test_a_trial_with_no_condition_counts_once_it_is_assigned(baseline):
    files = [*FILES[:5], SourceFile("last.csv", FILES[5].data)]
    unassigned = analyse(files)
    assert (unassigned.composite, unassigned.probabilities) == (None, None)
    assert "all six conditions" in unassigned.cannot_assess
    choices = {find_trial(unassigned, files[5]).key: Choice(condition=6, trial=1)}
    assert analyse(files, choices=choices).composite == baseline.composite


def test_a_spike_is_neither_scored_nor_modelled():
    spiked = replace(SIX[0], ap=SIX[0].ap + 9 * (np.arange(2000) == 500))
    exam = analyse(as_neurocom_files([spiked, *SIX[1:]]))
    assert (exam.trials[0].equilibrium, exam.trials[0].apen, exam.composite) == (None, None, None)
    assert (exam.features, exam.probabilities) == ({}, None)
    assert "spike" in exam.problems[0].message


@pytest.mark.parametrize("factor", [0.01, 10])
def test_a_wrong_unit_leaves_no_trial_standing(factor):
    exam = analyse([as_long_csv(replace(r, ml=r.ml * factor, ap=r.ap * factor) for r in SIX)])
    assert {trial.state for trial in exam.trials} == {"unusable"}
    assert exam.cannot_assess


def test_a_wrong_rate_is_not_a_fall_in_every_trial():
    exam = analyse([as_long_csv(replace(r, rate_hz=200) for r in SIX)])
    assert exam.composite is None
    assert "Check the rate" in exam.problems[0].message


def test_another_rate_gets_estimated_scores_and_no_probabilities(baseline):
    halved = [
        replace(
            r, rate_hz=50, ml=r.ml[::2], ap=r.ap[::2], load_n=None, shear_n=None, cog_ml=None, cog_ap=None
        )
        for r in SIX
    ]
    exam = analyse([as_long_csv(halved)])
    assert exam.composite == pytest.approx(baseline.composite, abs=0.3)
    assert (exam.composite_estimated, baseline.composite_estimated) == (True, False)
    assert (exam.trials[0].strategy, exam.probabilities) == (None, None)
    assert "50 Hz" in exam.starter.declined


def test_no_height_gives_no_score_not_even_a_zero():
    exam = analyse(FILES[:1] + FALLEN, height_cm=None)
    assert [trial.equilibrium for trial in exam.trials] == [None, None]
    assert "height" in exam.cannot_assess


@pytest.mark.parametrize(
    "patient", [{"height_cm": h} for h in (1.7, 67, 1700, np.nan)] + [{"age": a} for a in (-1, 1975, np.nan)]
)
def test_an_implausible_patient_is_refused(patient):
    with pytest.raises(InputError, match="implausible"):
        analyse(FILES, **patient)


def test_a_choice_is_checked():
    with pytest.raises(InputError, match="outcome"):
        Choice(outcome="tripped")


def test_mctsib_percentiles_follow_age_and_duration():
    files = [as_long_csv(simulate_mctsib(duration_s=10, trials=1))]
    exam = analyse(files, age=30)
    assert exam.romberg["foam"]["mean_velocity_cm_s"] == pytest.approx(
        exam.trials[3].mean_velocity_cm_s / exam.trials[2].mean_velocity_cm_s
    )
    assert exam.percentiles.conditions[0]["mean_velocity_cm_s"]["value"] == exam.trials[0].mean_velocity_cm_s
    assert exam.percentiles.conditions[0]["ellipse_area_cm2"] is None
    assert "protocol" in exam.starter.declined
    assert analyse(files, age=50).percentiles.unavailable == "No reference for this age."


def test_a_short_mctsib_trial_is_stopped():
    recordings = simulate_mctsib(duration_s=30, trials=1)[:3] + simulate_mctsib(duration_s=12, trials=1)[3:]
    states = [trial.result.state for trial in parse_exam([as_long_csv(recordings)]).trials]
    assert states == ["complete"] * 3 + ["stopped"]


def test_detail_adds_up_and_the_shuffle_is_far_less_regular():
    sound, fallen = parse_exam(FILES[4:5] + FALLEN).trials
    found = json.loads(json.dumps(detail.build_trial_detail(sound), allow_nan=False))
    parts = found["decomposition"]["ap"]
    np.testing.assert_allclose(np.add(parts["detrended"], parts["residue"]), parts["signal"], atol=2e-4)
    assert found["entropy"]["ap"]["apen_shuffled"] > 3 * found["entropy"]["ap"]["apen_as_published"]
    assert detail.build_trial_traces(fallen)["ellipse"] is None
    with pytest.raises(InputError, match="ended early"):
        detail.build_trial_detail(fallen)


def test_a_thinned_trace_still_shows_a_spike_and_a_gap():
    ap = SIX[0].ap.copy()
    ap[501], ap[903] = 15, np.nan
    (trial,) = parse_exam([as_long_csv([replace(SIX[0], ap=ap)])]).trials
    plotted = detail.build_trial_traces(trial, points=100)["ap"]
    assert len(plotted) < 110
    assert {15, None} <= set(plotted)


def test_research_features_are_per_condition():
    found = research_features(parse_exam(FILES[:2]))
    assert len(found) == 2 * 2 * 5
    assert 0 < found["permutation_entropy_ap_c2"] < 1


@pytest.mark.parametrize("patient", simulation.PATIENTS)
def test_simulated_patients_pass_the_quality_checks(patient):
    for recordings in (simulate_sot(patient, seed=3), simulate_mctsib(patient, duration_s=30, trials=1)):
        parsed_exam = parse_exam(as_neurocom_files(recordings))
        assert [trial.result.state for trial in parsed_exam.trials] == ["complete"] * len(recordings)


def test_the_simulation_is_seeded_and_lies_in_the_range_of_real_exams(baseline):
    np.testing.assert_array_equal(simulate_sot()[0].ap, SIX[0].ap)
    assert 70 < baseline.composite < 88
    assert all(0.14 < value < 1.35 for value in baseline.features["paper"].values())


def test_the_web_process_can_import_all_of_it_without_numba():
    modules = ", ".join(
        f"analysis.posturography.{name}" for name in ("exam", "norms", "detail", "simulation")
    )
    script = f"import sys, {modules}; print(*sorted({{'numba', 'scipy', 'antropy'}} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def build_unlabelled_files(*names):
    """Build mCTSIB files whose contents state no protocol, condition or trial."""
    return [
        SourceFile(name, write_neurocom(trial))
        for name, trial in zip(names, simulate_mctsib()[::3], strict=False)
    ]


def test_quiet_standing_that_names_only_the_eyes_gets_no_percentile_until_it_is_assigned():
    exam = analyse(build_unlabelled_files("eyes open.csv", "eyes closed.csv"), age=39.9)
    named = analyse(build_unlabelled_files("EO firm.csv", "EC firm.csv"), age=39.9)
    assert (exam.protocol, exam.incomplete) == ("quiet-standing", ())
    assert exam.percentiles.conditions == ()
    assert [summary.label for summary in exam.conditions] == [
        "Eyes open, surface unknown",
        "Eyes closed, surface unknown",
    ]
    assert exam.romberg == {"unknown surface": named.romberg["firm"]}
    assert "firm or foam" in exam.provisional[0]

    choices = {trial.key: Choice(protocol="mctsib", condition=trial.condition) for trial in exam.trials}
    assigned = analyse(build_unlabelled_files("eyes open.csv", "eyes closed.csv"), age=39.9, choices=choices)
    assert len(assigned.percentiles.conditions) == 2
    assert (assigned.percentiles, assigned.provisional) == (named.percentiles, ())


def test_numbered_conditions_of_an_unnamed_test_are_asked_about_and_get_no_percentiles():
    exam = analyse(build_unlabelled_files("C1.csv", "C2.csv"), age=30)
    assert exam.percentiles is None
    assert "name no test" in exam.provisional[0]


def test_documents_beside_the_trials_are_no_error():
    names = ("README.txt", "README", "report.PDF", "letter.docx")
    parsed_exam = parse_exam([FILES[0], *(SourceFile(name, b"PK\x03\x04 form factor") for name in names)])
    assert [(problem.file, problem.is_bad_input) for problem in parsed_exam.problems] == [
        (n, False) for n in names
    ]
