import json
from contextlib import suppress
from datetime import date, timedelta

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.files.base import ContentFile
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from analysis.jobs.periodic_tasks import PeriodicScheduler
from analysis.jobs.worker import run_waiting_jobs
from analysis.models import Assessment, Job
from analysis.tables import TableError
from clinic.models import AuditEvent, ConfirmedDiagnosis, Episode, Patient
from clinic.services.episodes import confirm_diagnosis
from clinic.services.merging import merge_patients
from clinic.services.patients import update_patient
from equipoise import worklist
from equipoise.data_requests import erase_patient
from equipoise.integrations.redcap import exports, imports
from equipoise.integrations.redcap import handlers as handler
from equipoise.integrations.redcap.entries import read_entries
from equipoise.integrations.redcap.mapping import map_columns
from equipoise.integrations.redcap.models import RedcapImport
from questionnaires.models import Response
from questionnaires.services.responses import mark_in_error, record_accounts
from tests.support.blackout_factories import FAINT, assess_blackout
from tests.support.factories import MemberFactory, PatientFactory
from tests.support.redcap_factories import (
    DIAGNOSED,
    FIELDS,
    as_csv,
    build_export,
    build_foreign_dictionary,
    build_full_export,
    build_record,
    run_redcap_dry_run,
    run_redcap_import,
)


def get_answers(number="00171"):
    accounts = Response.objects.filter(episode__patient__number=number, status="submitted")
    return {item: answer for account in accounts for item, answer in account.answers.items()}


def get_causes(run):
    return {remark["lines"][0]: remark["cause"] for remark in run.remarks}


@pytest.mark.parametrize("labels", [False, True])
def test_our_own_project_maps_by_itself(clinician, labels):
    said = FAINT | {"eyes_closed": "unknown", "qrs_axis": -30, "tongue_cut": "rarely", "sex": "other"}
    export = build_full_export(
        build_record(1, said, registered_sex="female", witness_source="video", **DIAGNOSED), labels=labels
    )
    assert run_redcap_import(clinician, export).totals == {"new": 1}
    assert get_answers() == said
    patient = Patient.objects.get()
    assert (str(patient), patient.birth_date, patient.sex) == ("QUILLON1, Zoë", date(1980, 2, 25), "female")
    assert Response.objects.get(respondent="witness").witness_source == "video"
    assert ConfirmedDiagnosis.objects.get().confirmed_on == date(2019, 11, 20)
    assert Episode.objects.get().is_recurrent
    assert Assessment.objects.get().age == 39


def test_numbers_written_as_floats_and_split_accents_register_nobody_twice(clinician):
    run_redcap_import(clinician, build_export(build_record(hospital_number="171.0", given_name="Zoe\u0308")))
    assert run_redcap_import(clinician, build_export(build_record(hospital_number="171"))).totals == {
        "unchanged": 1
    }
    assert Patient.objects.get().given_name == "Zoë"


def test_a_dry_run_changes_nothing(clinician):
    run = run_redcap_dry_run(clinician, build_export(build_record()))
    assert (run.totals, run.preview[0]["date"]) == ({"new": 1}, "14 May 2019")
    assert not Patient.objects.exists()


def test_a_second_import_adds_only_what_changed(clinician):
    run_redcap_import(clinician, build_full_export(build_record(1), build_record(2), build_record(3)))
    again = build_full_export(
        build_record(1), build_record(2, murmur="yes", ecg=""), build_record(3, **DIAGNOSED), labels=True
    )
    assert run_redcap_import(clinician, again).totals == {"unchanged": 1, "updated": 2}
    assert run_redcap_import(clinician, again).totals == {"unchanged": 3}
    assert (Patient.objects.count(), Episode.objects.count(), Assessment.objects.count()) == (3, 3, 4)
    assert get_answers("00271")["murmur"] == "yes"
    assert "ecg" not in get_answers("00271")
    assert not worklist.get_waiting_entries(clinician)[:]


def test_an_export_of_a_few_fields_clears_no_others(clinician):
    run_redcap_import(clinician, build_export(build_record(during_exertion="yes")))
    assert run_redcap_import(clinician, build_export(build_record(1, {"during_exertion": "yes"}))).totals == {
        "unchanged": 1
    }
    run_redcap_import(clinician, build_export(build_record(1, {"ecg": "abnormal"})))
    assert get_answers() == FAINT | {"during_exertion": "yes", "ecg": "abnormal"}


def test_a_merge_or_a_new_date_makes_no_duplicate(clinician):
    run_redcap_import(clinician, build_export(build_record()))
    duplicate = Patient.objects.get()
    merge_patients(
        clinician, PatientFactory(clinic=clinician.clinic, birth_date=duplicate.birth_date), duplicate
    )
    assert run_redcap_import(clinician, build_export(build_record())).totals == {"unchanged": 1}
    assert (
        "another date"
        in get_causes(run_redcap_import(clinician, build_export(build_record(blackout_date="2019-05-15"))))[2]
    )
    assert (Patient.objects.count(), Episode.objects.count()) == (1, 1)


def test_what_was_corrected_or_withdrawn_here_stays_so(clinician):
    run_redcap_import(clinician, build_export(build_record()))
    record_accounts(clinician, Episode.objects.get(), {"clinician": {"murmur": "yes"}})
    mark_in_error(clinician, Response.objects.get(respondent="patient"), "Wrong patient")
    kept = get_answers()
    assert run_redcap_import(clinician, build_export(build_record())).totals == {"unchanged": 1}
    assert (
        "entered here"
        in get_causes(run_redcap_import(clinician, build_export(build_record(ecg="abnormal"))))[2]
    )
    assert get_answers() == kept


def test_a_diagnosis_joins_the_episode_that_was_assessed_here(clinician):
    patient = PatientFactory(clinic=clinician.clinic, number="00171", birth_date=date(1980, 2, 25))
    result = assess_blackout(clinician, patient, started_on=date(2019, 5, 14))
    assert run_redcap_import(clinician, build_export(build_record(1, {}, **DIAGNOSED))).totals == {
        "updated": 1
    }
    assert ConfirmedDiagnosis.objects.get().episode == result.episode
    assert Assessment.objects.get().awaits_review


def test_names_alone_never_match(clinician):
    PatientFactory(
        clinic=clinician.clinic, family_name="Quillon1", given_name="Zoë", birth_date=date(1980, 2, 25)
    )
    PatientFactory(clinic=clinician.clinic, number="00271")
    run = run_redcap_import(
        clinician, build_export(build_record(1), build_record(2), build_record(3, hospital_number=""))
    )
    assert Patient.objects.filter(family_name="Quillon1").count() == 2
    assert "kept apart" in get_causes(run)[2]
    assert "another date of birth" in get_causes(run)[3]
    assert "no hospital number" in get_causes(run)[4]


def test_each_rejected_row_has_its_line_and_cause(clinician):
    faults = {
        "not mapped": {"murmur": "1"},
        "from 20 to 350": {"systolic_bp": "900"},
        "does not hold a date": {"birth_date": "Quillon"},
        "in the future": {"blackout_date": "2999-01-01"},
        "before the patient was born": {"blackout_date": "1970-01-01"},
        "no date of the blackout": {"blackout_date": ""},
        "no basis or certainty or date": {"diagnosis": "syncope"},
        "rounded": {"hospital_number": "1.23E+11"},
        "too long": {"family_name": "Q" * 101},
        "line 12": {"hospital_number": "twin"},
        "line 11": {"hospital_number": "twin"},
    }
    rows = [build_record(number, **cells) for number, cells in enumerate(faults.values(), 2)]
    run = run_redcap_import(clinician, build_export(*rows, build_record(50, family_name="Na")))
    assert run.totals == {"rejected": len(faults), "new": 1}
    for line, words in enumerate(faults, 2):
        assert words in get_causes(run)[line]
    assert Patient.objects.get().family_name == "Na"
    assert "Quillon" not in json.dumps([*RedcapImport.objects.values()], default=str)


def test_another_projects_codes_come_from_its_dictionary_or_by_hand(clinician):
    export = build_export(build_record(1, {}, murmur="1", q7="1", dx="3", sex="2"))
    dictionary = build_foreign_dictionary(
        ("murmur", "a", "radio", "Murmur", "1, No | 2, Yes"),
        ("q7", "a", "yesno", "Exercise?", ""),
        ("sex", "a", "radio", "Sex", "1, Female | 2, Male"),
    )
    mapping = [("q7", "during_exertion", {}), ("dx", "diagnosis", {"3": "epilepsy"})]
    defaults = {"basis": "specialist", "certainty": "probable", "dated_today": True}
    assert run_redcap_dry_run(clinician, export, None, mapping, **defaults).totals == {"rejected": 1}
    run_redcap_import(clinician, export, dictionary, mapping, **defaults)
    assert get_answers() == {"murmur": "no", "during_exertion": "yes"}
    assert (ConfirmedDiagnosis.objects.get().diagnosis, Patient.objects.get().sex) == ("epilepsy", "male")
    assert run_redcap_import(clinician, export, dictionary).totals == {"unchanged": 1}, (
        "the mapping is remembered"
    )


@pytest.mark.parametrize("labels", [False, True])
@pytest.mark.parametrize(
    ("boxes", "status", "logic", "expected"),
    [
        ("000", 0, "", {}),
        ("000", 2, "", {"murmur": "no", "heart_failure": "no"}),
        ("000", 2, "[age] > 40", {}),
        ("100", 0, "", {"murmur": "yes", "heart_failure": "no"}),
        ("001", 2, "", {}),
    ],
)
def test_an_empty_box_is_no_only_if_somebody_answered(clinician, labels, boxes, status, logic, expected):
    choices = ["Murmur", "Failure", "Don't know"]
    listed = " | ".join(f"{code}, {label}" for code, label in enumerate(choices, 1))
    dictionary = build_foreign_dictionary(("signs", "heart", "checkbox", "Signs", listed, logic))
    titles = [f"Signs (choice={c})" if labels else f"signs___{n}" for n, c in enumerate(choices, 1)]
    cells = [["Unchecked", "Checked"][int(box)] if labels else box for box in boxes]
    state = {"Complete?": ["Incomplete", "", "Complete"][status]} if labels else {"heart_complete": status}
    export = build_export(build_record(1, {"ecg": "normal"}) | dict(zip(titles, cells, strict=True)) | state)
    run_redcap_import(
        clinician, export, dictionary, [(titles[0], "murmur", {}), (titles[1], "heart_failure", {})]
    )
    assert get_answers() == {"ecg": "normal", **expected}


def build_repeat_row(instrument, instance, number=1, **cells):
    return {
        "record_id": number,
        "redcap_repeat_instrument": instrument,
        "redcap_repeat_instance": instance,
        **cells,
    }


def test_events_and_repeats_are_joined_or_refused_by_name(clinician):
    run = run_redcap_import(
        clinician,
        build_export(
            build_record(1, redcap_event_name="baseline_arm_1"),
            {"record_id": 1, "redcap_event_name": "follow_up_arm_1", **DIAGNOSED},
            build_record(2, {}, blackout_date=""),
            build_repeat_row("attack", 1, 2, blackout_date="2019-01-20", murmur="no"),
            build_repeat_row("attack", 2, 2, blackout_date="2020-01-20", murmur="yes"),
            build_record(3, {}),
            build_repeat_row("witness", 1, 3, eyes_closed="yes"),
            build_repeat_row("witness", 2, 3, head_turning="yes"),
            build_record(4, {}, blackout_date=""),
            build_repeat_row("attack", 1, 4, blackout_date="2019-01-20", murmur="no"),
            build_repeat_row("attack", 2, 4, blackout_date="2020-01-20", murmur="no"),
            build_repeat_row("witness", 1, 4, eyes_closed="yes"),
        ),
    )
    assert run.totals == {"new": 3, "rejected": 2}
    assert ConfirmedDiagnosis.objects.get().episode.patient.number == "00171"
    assert Episode.objects.filter(patient__number="00271").count() == 2
    assert "line 9 (repeating instrument “witness”, instance “2”)" in get_causes(run)[7]
    assert "line 13 (repeating instrument “witness”" in get_causes(run)[10]


def test_an_ambiguous_date_is_asked_about(clinician):
    export = build_export(build_record(blackout_date="03/04/2019", birth_date="25/02/1980"))
    with pytest.raises(ValidationError) as error:
        run_redcap_dry_run(clinician, export)
    assert "03 April 2019 or 04 March 2019" in error.value.message_dict["day_first"][0]
    run_redcap_import(clinician, export, day_first=False)
    assert Episode.objects.get().started_on == date(2019, 3, 4)


def test_history_stays_off_the_worklist_and_its_red_flags_are_listed(clinician):
    recent = timezone.localdate() - timedelta(days=3)
    flagged = {"during_exertion": "yes"}
    rows = [
        build_record(1),
        build_record(2, flagged),
        build_record(3, flagged, **DIAGNOSED),
        build_record(4, flagged, blackout_date=recent),
    ]
    run = run_redcap_import(clinician, build_export(*rows))
    assert [row["episode_id"] for row in worklist.get_waiting_entries(clinician)[:]] == [
        Episode.objects.get(started_on=recent).pk
    ]
    (result,) = imports.get_unresolved_results(clinician, run)
    assert result.episode.patient.number == "00271"
    outcome = {"diagnosis": "syncope", "basis": "specialist", "certainty": "definite", "confirmed_on": recent}
    confirm_diagnosis(clinician, result.episode, **outcome)
    assert not imports.get_unresolved_results(clinician, run)


def test_an_interrupted_import_resumes(clinician, monkeypatch):
    store, calls = handler.record_plan, []

    def fail_once(*args):
        store(*args)
        calls.append(args)
        if len(calls) == 2:
            raise OSError

    monkeypatch.setattr(handler, "record_plan", fail_once)
    assert run_redcap_import(
        clinician, build_export(build_record(1), build_record(2), build_record(3))
    ).totals == {"new": 3}
    assert (len(calls), Assessment.objects.count()) == (4, 3)


def test_an_erasure_deletes_a_waiting_upload_that_holds_the_patient(clinician, administrator):
    run_redcap_import(clinician, build_export(build_record(1)))
    other, holding = (
        run_redcap_dry_run(clinician, build_export(build_record(2))),
        run_redcap_dry_run(clinician, build_export(build_record(1))),
    )
    imports.start_import(clinician, holding)
    erase_patient(administrator, Patient.objects.get())
    run_waiting_jobs()
    assert not Patient.objects.exists()
    left = json.dumps([*RedcapImport.objects.values()], default=str)
    assert "Quillon1" not in left
    assert RedcapImport.objects.get(pk=other.pk).state == "checked"


def test_an_erasure_finds_an_upload_under_a_number_since_corrected(clinician, administrator):
    run_redcap_import(clinician, build_export(build_record()))
    waiting = run_redcap_dry_run(clinician, build_export(build_record()))
    erase_patient(administrator, update_patient(clinician, Patient.objects.get(), number="right"))
    waiting.refresh_from_db()
    assert (waiting.state, waiting.rows, waiting.preview) == ("stopped", [], [])


def test_an_abandoned_upload_is_deleted_on_time(clinician):
    left, busy = (run_redcap_dry_run(clinician, build_export(build_record())) for _ in range(2))
    imports.start_import(clinician, busy)
    RedcapImport.objects.update(created_at=timezone.now() - timedelta(days=8))
    recent = imports.begin_import(clinician, build_export(build_record()))
    PeriodicScheduler().run_due()
    assert {run for run in RedcapImport.objects.all() if run.rows} == {busy, recent}
    assert "Quillon" not in json.dumps([*RedcapImport.objects.filter(pk=left.pk).values()], default=str)


@pytest.mark.parametrize(("page", "displayed"), [(None, 10), ("", 1), ("columns/2/", 5)])
def test_each_page_is_audited_against_the_patients_that_it_shows(clinician, client_for, page, displayed):
    records = [build_record(number) for number in range(12)]
    patients = [
        PatientFactory(clinic=clinician.clinic, number=each["hospital_number"], birth_date="1980-02-25")
        for each in records
    ]
    run = (run_redcap_dry_run if page is None else imports.begin_import)(clinician, build_export(*records))
    client_for(clinician).get(run.get_absolute_url() + (page or ""))
    seen = AuditEvent.objects.filter(verb="view", patient_id__isnull=False).values_list(
        "patient_id", flat=True
    )
    assert sorted(seen) == sorted(patient.pk for patient in patients[:displayed])


def test_an_export_that_is_not_unicode_is_read_in_the_stated_encoding(clinician, client_for):
    data = build_export(build_record(family_name="Wręczyca")).data.decode("utf-8-sig").encode("cp1250")

    def upload(**answer):
        return client_for(clinician).post("/import/redcap/", {"export": ContentFile(data, "e.csv"), **answer})

    assert "State its encoding" in upload().text
    assert not RedcapImport.objects.exists()
    upload(encoding="cp1250")
    assert "Wręczyca" in RedcapImport.objects.get().rows[0][1]


@pytest.mark.parametrize(
    ("export", "words"),
    [
        (as_csv([["record_id", "murmur"]]), "no records"),
        (build_foreign_dictionary(("a", "b", "text", "A", "")), "is a data dictionary"),
        (as_csv([["a", "b"], *[[1, 2]] * (exports.MAX_ROWS + 1)]), "20,000 rows"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused(clinician, export, words):
    with pytest.raises(ValidationError, match=words):
        imports.begin_import(clinician, export)


CELLS = st.sampled_from(["", "1", "0", "yes", "2019-05-14", "03/04/2019", "nan", "1e999", "-", "x"])
TITLES = ["record_id", "mrn", "blackout_date", "qrs_ms", "murmur", "a___1", "redcap_repeat_instance"]


@given(st.lists(st.lists(CELLS, min_size=7, max_size=7), max_size=6))
def test_any_cells_give_entries_or_a_named_refusal(cells):
    with suppress(TableError):
        export = exports.read_export_table("e.csv", as_csv([TITLES, *cells]).data)
        columns, rows = exports.describe_columns(export, []), export.rows
        for entry in read_entries(map_columns(columns, FIELDS, {}, one_is_yes=True), rows, True):
            assert entry.error or (entry.number_key and entry.occasion)


def test_the_pages_are_for_the_clinics_own_clinicians(clinician, researcher, client_for):
    run = run_redcap_dry_run(clinician, build_export(build_record(1, murmur="<script>")))
    url = run.get_absolute_url()
    with pytest.raises(PermissionDenied):
        imports.start_import(researcher, run)
    for member, status in ((researcher, 403), (MemberFactory(), 404)):
        client = client_for(member)
        assert {client.get(url + page).status_code for page in ("", "rows.csv", "columns/0/")} == {status}
        assert client.post(url + "step/", {"step": "import"}).status_code == status
    client = client_for(clinician)
    assert b"2,rejected," in client.get(url + "rows.csv").getvalue()
    client.post(url + "step/", {"step": "map"})
    assert "&lt;script&gt;" in client.get(url).text
    for _ in range(2):
        client.post(url, {"check": ""})
    assert Job.objects.filter(state="waiting").count() == 1


def test_a_step_in_the_wrong_state_names_both_states(clinician):
    run = imports.begin_import(clinician, build_export(build_record()))
    with pytest.raises(ValidationError, match="now “Being mapped”, but this step needs “Ready to import”"):
        imports.start_import(clinician, run)
