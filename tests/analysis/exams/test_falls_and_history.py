from dataclasses import replace
from datetime import date

import pytest
from django.urls import reverse

from analysis.exams.services.corrections import choose_trials
from analysis.posturography.readers import SourceFile
from analysis.posturography.simulation import as_long_csv, simulate_mctsib
from tests.analysis.exams.test_trial_identity import apply_swapped_axes, make_bertec_file
from tests.support.balance_factories import await_exam_result, upload_and_analyse

FIRST_DATE, SECOND_DATE = date(2024, 1, 5), date(2024, 6, 5)


def get_history_pages(doctor, earlier, later):
    patient_id = later.episode.patient_id
    trend = doctor.get(reverse("balance:trend", args=[patient_id]))
    pair = {"first": earlier.pk, "second": later.pk}
    return trend, doctor.get(reverse("balance:compare", args=[patient_id]), pair)


def make_mctsib_file(seed, *, duration_s=10, has_falls=False):
    recordings = []
    for r in simulate_mctsib(seed=seed, duration_s=duration_s, trials=3):
        if r.condition == 4 or r.trial == 1:
            end = 300 + 50 * r.trial if has_falls and r.condition == 4 else None
            trial = replace(r, ml=r.ml[:end], ap=r.ap[:end], load_n=None, shear_n=None)
            recordings.append(replace(trial, cog_ml=None, cog_ap=None))
    return as_long_csv(recordings)


def test_falls_lead_the_report_worklist_trend_and_comparison(doctor, clinician, patient):
    earlier = upload_and_analyse(clinician, patient, [make_mctsib_file(0)], examined_on=FIRST_DATE)
    undecided = upload_and_analyse(
        clinician, patient, [make_mctsib_file(1, has_falls=True)], examined_on=SECOND_DATE
    )
    assert undecided.summary.startswith("Possibly fell in 3 of 3 (eyes closed, foam).")
    falls = {t["key"]: {"outcome": "fall"} for t in undecided.result["trials"] if t["state"] == "stopped"}

    choose_trials(clinician, undecided.exam, falls)

    later, headline = await_exam_result(undecided.exam), "Fell in 3 of 3 (eyes closed, foam)."
    assert later.summary.startswith(headline)
    report = doctor.get(later.get_absolute_url()).text
    assert report.index(headline) < report.index("Mean velocity of sway")
    assert headline in doctor.get(reverse("worklist")).text
    trend, comparison = get_history_pages(doctor, earlier, later)
    [section] = trend.context["trends"]
    assert section.rows[1].change.text.startswith(f"{headline} Before: no fall.")
    assert section.charts[0].title.startswith("Falls")
    assert comparison.context["page"].tables[0].rows[3] == [
        "Eyes closed, foam",
        "none in 3",
        "fell in 3 of 3",
        "+100",
    ]


@pytest.mark.parametrize(("duration_s", "is_comparable"), [(10, True), (20, False)])
def test_areas_are_compared_only_at_one_trial_length(doctor, clinician, patient, duration_s, is_comparable):
    earlier = upload_and_analyse(clinician, patient, [make_mctsib_file(0)], examined_on=FIRST_DATE)
    later = upload_and_analyse(
        clinician, patient, [make_mctsib_file(1, duration_s=duration_s)], examined_on=SECOND_DATE
    )

    trend, comparison = get_history_pages(doctor, earlier, later)

    velocity, area = comparison.context["page"].tables
    assert all(row[3][0] in "+-" for row in velocity.rows)
    assert {row[3] != "not comparable" for row in area.rows} == {is_comparable}
    assert ("New trial length" not in trend.text) is is_comparable


def test_naming_a_profile_is_not_a_change_of_device(doctor, clinician, patient):
    earlier = upload_and_analyse(clinician, patient, [make_bertec_file()], examined_on=FIRST_DATE)
    later = upload_and_analyse(clinician, patient, [make_bertec_file(seed=1)], examined_on=SECOND_DATE)
    named = apply_swapped_axes(clinician, later.exam)
    assert named.result["device"] != earlier.result["device"]

    for page in get_history_pages(doctor, earlier, named):
        assert "device changed" not in page.text
        assert "New device" not in page.text

    data = make_bertec_file(seed=2).data.replace(b"Time,CoPx,CoPy", b"time_s,ml_m,ap_m")
    other = upload_and_analyse(clinician, patient, [SourceFile("other.csv", data)])
    assert "The device changed" in get_history_pages(doctor, named, other)[1].text
