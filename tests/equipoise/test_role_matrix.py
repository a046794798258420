"""Every address, against each role in the record's own clinic and in another."""

import re
from urllib.parse import urlsplit

import pytest
from django.db.models import Model
from django.urls import get_resolver, resolve

from clinic.models import Patient, Role
from tests.support.factories import ClinicFactory, EpisodeFactory, PatientFactory
from tests.support.rollback_client import RollbackClient, create_role_clients
from tests.support.url_matrix import MATRIX
from tests.support.whole_clinic import BORN, CLINIC_WORD, FAMILY_NAME, PRIVATE_WORD, create_staff

pytestmark = pytest.mark.django_db

GUARDED = [row for row in MATRIX if not row.is_public]
RECORD_ROWS = [row for row in GUARDED if row.records]


@pytest.fixture(scope="module")
def insiders(whole):
    return create_role_clients(whole.staff)


@pytest.fixture(scope="module")
def elsewhere(whole):
    return create_staff(ClinicFactory())


@pytest.fixture(scope="module")
def outsiders(elsewhere):
    return create_role_clients(elsewhere)


@pytest.fixture(scope="module")
def replies(whole, insiders):
    """What each of the clinic's own roles gets from each address and method, with nothing filled in."""
    return [
        (row, method, role, insiders[role].request(method, whole.build_url(row.template)))
        for row in GUARDED
        for method in row.methods
        for role in Role
    ]


@pytest.fixture(scope="module")
def patients(whole):
    return list(Patient.objects.filter(clinic=whole.records["clinic"]))


def iter_routes(patterns, prefix=""):
    for entry in patterns:
        route = prefix + str(entry.pattern).removeprefix("^")
        yield from iter_routes(entry.url_patterns, route) if hasattr(entry, "url_patterns") else [route]


def compile_identifier_pattern(patients):
    born = [f"{BORN:{form}}" for form in ("%Y-%m-%d", "%d/%m/%Y", "%d %b %Y", "%d %B %Y")]
    named = [word for patient in patients for word in (patient.family_name, patient.number) if word]
    words = [FAMILY_NAME, PRIVATE_WORD, *born, *named]
    return re.compile("|".join(re.escape(word.lower()) for word in words))


def test_the_matrix_holds_every_address_and_api_method(whole):
    matches = {row: resolve(urlsplit(whole.build_url(row.template)).path) for row in MATRIX}
    listed = {match.route.removeprefix("^") for match in matches.values()}
    assert set(iter_routes(get_resolver().url_patterns)) - listed == set()
    for row, match in matches.items():
        if row.is_api:
            assert {method.upper() for method in match.func.actions} - {"HEAD"} == set(row.methods), row


def test_someone_signed_out_reaches_only_the_public_addresses(whole, patients):
    caller, private = RollbackClient(), compile_identifier_pattern(patients)
    for row in MATRIX:
        for method in row.methods:
            reply = caller.request(method, whole.build_url(row.template))
            assert reply.requires_sign_in != row.is_public, (method, row)
            assert not private.search(reply.text), (method, row)
            if row.is_public and method == "GET":
                assert reply.status == row.status, row


def test_each_role_reaches_what_the_matrix_says_and_nothing_else(replies):
    def is_as_stated(row, method, role, reply):
        if role not in row.roles:
            return reply.status == 403
        if method == "GET" or row.status == 404:
            return reply.status == row.status and not reply.requires_sign_in
        return reply.status in (200, 201, 202, 204, 302, 400, 415) and not reply.requires_sign_in

    assert [(*asked, reply.status) for *asked, reply in replies if not is_as_stated(*asked, reply)] == []


def test_only_a_researcher_starts_training_from_a_cohorts_page(whole, insiders):
    url, settings = (
        whole.build_url("/models/cohorts/{cohort}/"),
        {"recipe": "default", "seed": 3, "repeats": 1},
    )
    statuses = {role: caller.request("POST", url, settings).status for role, caller in insiders.items()}
    assert statuses == dict.fromkeys(Role, 403) | {Role.RESEARCHER: 302}


def test_reading_and_refusing_change_nothing(replies):
    harmless = [entry for entry in replies if entry[1] == "GET" or entry[3].status == 403]
    assert [(*asked, reply.written_tables) for *asked, reply in harmless if reply.written_tables] == []


def test_no_other_method_gets_past_the_role_or_the_clinic(whole, elsewhere):
    """A guard that looked at the method would let one of these through."""
    every_role = elsewhere.members[Role.CLINICIAN]
    no_role = whole.staff.members[Role.CLINICIAN]
    outsider = RollbackClient(every_role, elsewhere.secrets[Role.CLINICIAN])
    insider = RollbackClient(no_role, whole.staff.secrets[Role.CLINICIAN])
    type(every_role).objects.filter(pk=every_role.pk).update(roles=Role.values)
    type(no_role).objects.filter(pk=no_role.pk).update(roles=[])
    for row in GUARDED:
        caller, denial = (outsider, 404) if row.records else (insider, 403)
        if row.records or not row.template.startswith("/accounts/"):
            for method in sorted(
                {"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"} - set(row.methods)
            ):
                reply = caller.request(method, whole.build_url(row.template))
                assert (reply.status in (denial, 405), reply.written_tables) == (True, set()), (method, row)


def test_head_and_options_change_nothing_and_show_no_more_than_get(whole, insiders, replies, patients):
    private, signed_out = compile_identifier_pattern(patients), RollbackClient()
    actual = {(row, role): reply for row, method, role, reply in replies if method == "GET"}
    for row in GUARDED:
        url, role = whole.build_url(row.template), row.roles[0]
        by_get = actual.get((row, role))
        for method in ("HEAD", "OPTIONS"):
            assert signed_out.request(method, url).requires_sign_in, (method, row)
            reply = insiders[role].request(method, url)
            assert not reply.written_tables, (method, row)
            if displayed := set(private.findall(reply.text)):
                assert displayed <= set(private.findall(by_get.text if by_get else "")), (method, row)
                assert reply.audited_patients == by_get.audited_patients, (method, row)


def test_another_clinics_record_is_not_found(whole, outsiders):
    wrong = []
    for row in RECORD_ROWS:
        for method in row.methods:
            for role, caller in outsiders.items():
                reply = caller.request(method, whole.build_url(row.template))
                # A role that is refused everywhere learns nothing from being refused first.
                if reply.status not in ((404,) if role in row.roles else (403, 404)) or reply.written_tables:
                    wrong.append((row.template, method, role, reply.status))
    assert wrong == []


def test_lists_downloads_and_choices_hold_nothing_of_another_clinic(whole, outsiders, patients):
    records = [*whole.records.values(), *patients, *(member.user for member in whole.staff.members.values())]
    words = [CLINIC_WORD, *(str(record.pk) for record in records if isinstance(record, Model))]
    other_clinic_value = re.compile("|".join([compile_identifier_pattern(patients).pattern, *words]))
    for row in GUARDED:
        for method in row.methods if not row.records else ():
            reply = outsiders[row.roles[0]].request(method, row.template)
            assert not other_clinic_value.search(reply.text), (method, row)


def test_another_clinics_record_cannot_be_named_in_a_query_or_a_body(whole, elsewhere, outsiders, patients):
    clinician, administrator = outsiders[Role.CLINICIAN], outsiders[Role.ADMINISTRATOR]
    own = PatientFactory(clinic=elsewhere.members[Role.CLINICIAN].clinic, family_name="Own")
    episode = EpisodeFactory(patient=own)
    patient, user = whole.records["patient"], whole.records["colleague"].user
    other_clinic_id, number = str(patient.pk), whole.records["duplicate"].number
    pair = whole.build_url("first={sot_result}&second={standing_result}")
    invitation = {"response_id": whole.records["by_link"].pk, "days": 7}
    attempts = [
        (clinician, "POST", "/patients/", {"q": FAMILY_NAME[:6]}, "nobody matches"),
        (
            clinician,
            "POST",
            f"/patients/{own.pk}/merge/{other_clinic_id}/",
            {"same_person": "on"},
            "not found",
        ),
        (clinician, "GET", f"/patients/{own.pk}/balance/compare/?{pair}", None, "select a valid choice"),
        (clinician, "POST", f"/blackouts/{episode.pk}/invite/witness/", invitation, "open it afresh"),
        (administrator, "POST", "/settings/audit/", {"user": user.pk}, "select a valid choice"),
        (administrator, "POST", "/settings/users/existing/", {"user": user.pk}, "select a valid choice"),
        (
            administrator,
            "POST",
            "/settings/erasure/",
            {"identifier": other_clinic_id, "erase": other_clinic_id},
            "no patient",
        ),
        (administrator, "POST", "/api/v1/patients/find-for-erasure/", {"identifier": number}, "not_found"),
        (clinician, "POST", f"/api/v1/patients/{own.pk}/merge/", {"duplicate": other_clinic_id}, "not_found"),
        (clinician, "POST", "/api/v1/patients/search/", {"query": number}, '"results":[]'),
        (clinician, "GET", f"/api/v1/results/?patient={other_clinic_id}", None, '"results":[]'),
        (clinician, "GET", whole.build_url("/api/v1/results/?episode={blackout}"), None, '"results":[]'),
        (clinician, "GET", whole.build_url("/api/v1/results/?exam={exam}"), None, '"results":[]'),
        (clinician, "GET", whole.build_url("/api/v1/models/?cohort={cohort}"), None, '"results":[]'),
    ]
    for caller, method, url, data, expected in attempts:
        reply = caller.request(method, url, data)
        assert expected in reply.text, url
        assert not compile_identifier_pattern(patients).search(reply.text), url
        assert not reply.written_tables, url


def test_only_a_clinician_is_shown_who_a_patient_is(replies, insiders, patients):
    private = compile_identifier_pattern(patients)
    ids = re.compile("|".join(str(patient.pk) for patient in patients))
    log = insiders[Role.ADMINISTRATOR].request("POST", "/settings/audit/", {"export": "1"})
    assert not private.search(log.text)
    showing = {role for _, _, role, reply in replies if private.search(reply.text)}
    assert showing == {Role.CLINICIAN}
    # The audit log names a record by its id, which opens nothing for an administrator.
    assert {role for *_, role, reply in replies if ids.search(reply.text)} <= {
        Role.CLINICIAN,
        Role.ADMINISTRATOR,
    }


def test_whatever_shows_a_patient_is_audited_against_them(replies, patients):
    displayed, unaudited = 0, []
    for row, method, role, reply in replies:
        if role == Role.CLINICIAN and reply.status < 300:
            named = {p.pk for p in patients if str(p.pk) in reply.text or p.number.lower() in reply.text}
            displayed += bool(named)
            if named - reply.audited_patients:
                unaudited.append((method, row.template))
    assert unaudited == []
    assert displayed > 40


def test_every_page_of_a_simulated_clinic_says_so(whole, replies):
    pages = [(row, reply) for row, _, _, reply in replies if reply.is_html and "<html" in reply.text]
    assert len(pages) > 400
    assert {row.template for row, reply in pages if "simulated patients" not in reply.text} == set()
    assert "a demonstration" in RollbackClient().request("GET", whole.build_url("/answer/{link}")).text


def test_a_record_of_another_kind_or_in_another_state_causes_no_server_error(whole, insiders):
    """Such as a blackout result at a balance address. The client raises whatever a view lets escape."""
    for row in {
        resolve(urlsplit(whole.build_url(row.template)).path).route: row for row in RECORD_ROWS
    }.values():
        name = row.records[0]
        for other in whole.records.values():
            if type(other) is type(whole.records[name]) and other != whole.records[name]:
                for method in row.methods:
                    reply = insiders[row.roles[0]].request(
                        method, whole.build_url(row.template, **{name: other})
                    )
                    assert reply.status < 500, (method, row, other)
