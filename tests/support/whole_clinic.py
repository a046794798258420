"""A simulated clinic with every kind of record, some of them in several states.

Every free-text field contains `HOSTILE`, after a marker word that identifies it as patient or clinic data.
"""

import csv
import io
from dataclasses import dataclass, replace
from datetime import date

from django.core.files.base import ContentFile

from analysis.archive.services import imports
from analysis.exams.services.corrections import withdraw_exam
from analysis.exams.services.device_profiles import save_profile
from analysis.exams.services.exams import upload_exam
from analysis.exams.services.sot_norms import confirm_norms
from analysis.jobs.worker import run_waiting_jobs
from analysis.posturography.norms import load_norms
from analysis.posturography.readers import Columns, DeviceProfile, SourceFile
from analysis.registry.services.cohorts import freeze_cohort
from analysis.registry.services.lifecycle import apply_transition
from analysis.registry.services.training import start_training
from analysis.results.services.reviews import review_assessment
from analysis.triage.services.episodes import get_episode_result
from analysis.triage.services.settings import update_blackout_settings
from clinic.links import build_set_password_path
from clinic.models import Membership, Role
from clinic.services.tokens import issue_token
from equipoise.integrations.redcap import imports as redcap
from questionnaires.services import responses
from questionnaires.services.invitations import invite
from tests.support import archive_factories as archive
from tests.support import balance_factories as balance
from tests.support import learning_factories as learning
from tests.support.access_factories import enable_mfa
from tests.support.blackout_factories import CONVULSION, assess_blackout
from tests.support.factories import ClinicFactory, MemberFactory, PatientFactory

MARKUP = "<script>x("
HOSTILE = f"""{MARKUP}"'\n%{{y}}"""
FORMULA = "=1+1"
FAMILY_NAME, BORN = "Quillfeather", date(1961, 3, 27)
PRIVATE_WORD, CLINIC_WORD = "confidential", "riverside"
PRIVATE, CLINICS = (f"{FORMULA} {word} {HOSTILE}" for word in (PRIVATE_WORD, CLINIC_WORD))


@dataclass(frozen=True)
class Staff:
    """A clinic's members and their API tokens, by role."""

    members: dict[str, Membership]
    secrets: dict[str, str]


@dataclass(frozen=True)
class WholeClinic:
    staff: Staff
    records: dict[str, object]

    def build_url(self, template, **replacements):
        records = self.records | replacements
        return template.format(**{name: getattr(record, "pk", record) for name, record in records.items()})


def create_staff(clinic, name="Staff"):
    members = {role: MemberFactory(clinic=clinic, roles=[role], user__last_name=name) for role in Role}
    return Staff(members, {role: issue_token(member, name)[1] for role, member in members.items()})


def build_whole_clinic():
    clinic = ClinicFactory(name=CLINICS, is_simulated=True)
    staff = create_staff(clinic, CLINICS)
    clinician, researcher, approver, administrator = (staff.members[role] for role in Role)
    names = {"family_name": f"{FORMULA} {FAMILY_NAME} {HOSTILE}", "given_name": PRIVATE, "birth_date": BORN}
    patient = PatientFactory(clinic=clinic, number=f"{FORMULA}Q7{HOSTILE}", **names)
    colleague = MemberFactory(clinic=clinic, user__first_name=CLINICS)
    enable_mfa(colleague.user)
    confirm_norms(administrator, load_norms().model_dump() | {"name": CLINICS, "source": CLINICS})
    update_blackout_settings(administrator, base_rates=None, specialist_advice=CLINICS, faint_advice=CLINICS)
    records = {
        "clinic": clinic,
        "colleague": colleague,
        "password_link": build_set_password_path(colleague.user).removeprefix("/set-password/"),
        "clinicians_token": issue_token(clinician, f"Second {CLINICS}")[0],
        "patient": patient,
        "duplicate": PatientFactory(clinic=clinic, **names),
        **_create_blackouts(clinician, patient),
        **_create_exams(clinician, patient),
        **_create_archive_imports(clinician),
        **_create_redcap_imports(clinician),
        **_create_models(clinician, researcher, approver, patient),
    }
    # Last, so that their jobs are left waiting.
    files = balance.make_sot_files(seed=5)
    records["waiting_exam"], _ = upload_exam(clinician, patient, files, height_cm=170)
    records["training_model"] = start_training(researcher, records["cohort"], seed=7, repeats=1)
    records["freezing_cohort"] = freeze_cohort(researcher, test="blackout", feature_set="blackout-patient")
    return WholeClinic(staff, records)


def _create_blackouts(clinician, patient):
    first = assess_blackout(clinician, patient, CONVULSION, description=PRIVATE)
    episode = first.episode
    witness = {"witness": {"eyes_closed": "yes"}}
    responses.record_accounts(clinician, episode, witness, witness_name=PRIVATE, own_words=PRIVATE)
    mistake = responses.add_witness(clinician, episode)
    responses.mark_in_error(clinician, mistake, PRIVATE)
    result = get_episode_result(episode)
    review_assessment(clinician, result, verdict="disagree", reason=PRIVATE, plan=PRIVATE)
    learning.confirm_episode(clinician, episode, "epilepsy", note=PRIVATE)
    invitation, link = invite(clinician, episode, "witness", witness_name=PRIVATE)
    return {
        "blackout": episode,
        "blackout_result": result,
        "superseded_result": first,
        "submitted": episode.responses.get(respondent="witness", status="submitted"),
        "in_error": mistake,
        "by_link": invitation.response,
        "draft": responses.open_form(clinician, episode, "patient"),
        "invitation": invitation,
        "link": link,
    }


def _create_exams(clinician, patient):
    files = [replace(file, name=f"{PRIVATE}/{file.name}") for file in balance.make_sot_files()]
    sot = balance.upload_and_analyse(
        clinician, patient, [*files, SourceFile(f"{PRIVATE}/{PRIVATE}.txt", b"no")]
    )
    standing = balance.upload_and_analyse(clinician, patient, balance.make_mctsib_files(duration_s=10))
    unread, _ = upload_exam(
        clinician, patient, [SourceFile(f"{PRIVATE}.txt", _build_hostile_layout())], height_cm=170
    )
    described, _ = upload_exam(clinician, patient, [balance.make_unlabelled_file()], height_cm=170)
    run_waiting_jobs()
    layout = DeviceProfile(columns=Columns.parse("x=1,y=2"), rate_hz=100, units="mm", axes="x-ap")
    profile = save_profile(clinician, described.files.get(), CLINICS, layout.to_json())
    run_waiting_jobs()
    withdraw_exam(clinician, described, PRIVATE)
    return {
        "balance": sot.episode,
        "exam": sot.exam,
        "unread_exam": unread,
        "withdrawn_exam": described,
        "sot_result": sot,
        "trial": sot.result["trials"][0]["key"],
        "standing_result": standing,
        "withdrawn_result": described.assessments.latest("created_at"),
        "file": sot.exam.files.earliest("name"),
        "unread_file": unread.files.get(),
        "profile": profile,
    }


def _build_hostile_layout():
    heading = f"{FORMULA} {MARKUP} A;{FORMULA} {MARKUP} B".encode()
    return balance.make_unlabelled_file(seed=1).data.replace(b"Kanal A;Kanal B", heading)


def _create_archive_imports(clinician):
    row = archive.replace_cells(archive.ALDER, number=f"{FORMULA}A9", family=PRIVATE)
    files = archive.build_neurocom_exam("901", 1) | {f"{PRIVATE}/{PRIVATE}.csv": b"no"}

    def begin_import(*rows):
        return imports.begin_import(clinician, SourceFile(PRIVATE, archive.build_patient_list(*rows)))

    def run_dry_run():
        run = begin_import(row)
        imports.stage_files(clinician, run, [(name, ContentFile(data)) for name, data in files.items()])
        imports.start_dry_run(clinician, run)
        return learning.run_jobs_and_refresh(run)

    unstarted, finished = run_dry_run(), run_dry_run()
    imports.start_import(clinician, finished)
    return {
        "asking_import": begin_import(archive.replace_cells(row, born="03/04/1961")),
        "uploading_import": begin_import(row),
        "checked_import": unstarted,
        "finished_import": learning.run_jobs_and_refresh(finished),
    }


def build_redcap_export(text):
    rows = [
        [
            "record_id",
            "hospital_number",
            "family_name",
            "birth_date",
            "blackout_date",
            "during_exertion",
            text,
        ],
        ["1", f"{FORMULA}R5", text, "1970-05-21", "2020-02-23", "yes", text],
        ["2", text, text, text, "2020-02-24", "no", text],
    ]
    stream = io.StringIO()
    csv.writer(stream).writerows(rows)
    return SourceFile("export.csv", stream.getvalue().encode())


def _create_redcap_imports(clinician):
    mapping, checked, finished = (
        redcap.begin_import(clinician, build_redcap_export(PRIVATE)) for _ in range(3)
    )
    for run in (checked, finished):
        redcap.start_dry_run(clinician, run)
    run_waiting_jobs()
    redcap.start_import(clinician, finished)
    return {
        "mapping_redcap": mapping,
        "checked_redcap": checked,
        "finished_redcap": learning.run_jobs_and_refresh(finished),
    }


def _create_models(clinician, researcher, approver, patient):
    learning.create_tracking_patients(clinician)
    learning.confirm_episode(
        clinician, learning.create_tracking_episode(clinician, patient=patient), "menieres"
    )
    run_waiting_jobs()
    cohort = learning.create_frozen_cohort(researcher)
    model = learning.create_approved_model(researcher, approver, cohort)
    tracking = balance.upload_and_analyse(clinician, patient, balance.make_tracking_files())
    learning.create_tracking_episode(clinician, seed=98, patient=patient)
    run_waiting_jobs()
    scored = model.scores.filter(declined="").latest("created_at").assessment
    apply_transition(approver, model, "recall", reason=CLINICS)
    run_waiting_jobs()
    return {"cohort": cohort, "model": model, "tracking_result": tracking, "recalled_result": scored}
