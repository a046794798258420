"""What people type stays text, or is refused. The whole clinic holds markup and a formula in its text."""

import csv
import io
import json
import re
from html.parser import HTMLParser
from pathlib import PurePosixPath

import pytest
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils.html import escape

from analysis.archive.services import imports
from analysis.exams.services.exams import upload_exam
from analysis.jobs.worker import run_waiting_jobs
from analysis.models import Job
from analysis.posturography.readers import SourceFile
from clinic.models import Role
from equipoise.integrations.redcap import imports as redcap
from questionnaires.instruments import load_default_instruments
from tests.support.archive_factories import ALDER, build_patient_list, replace_cells
from tests.support.balance_factories import make_mctsib_files, make_sot_files
from tests.support.rollback_client import create_role_clients
from tests.support.url_matrix import MATRIX
from tests.support.whole_clinic import FORMULA, MARKUP, PRIVATE, build_redcap_export

pytestmark = pytest.mark.django_db

NUL = "a\0b"
OTHER_STATES = [
    "/blackouts/results/{superseded_result}/",
    "/responses/{in_error}/",
    "/responses/{by_link}/",
    "/balance/exams/{withdrawn_exam}/",
    "/balance/exams/{withdrawn_exam}/files/",
    "/balance/results/{withdrawn_result}/",
]


class FormFieldParser(HTMLParser):
    """The fields of each form that a page posts: those typed in, and the rest as they stand."""

    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        attribute_values = dict(attributes)
        name, kind = attribute_values.get("name"), attribute_values.get("type", "text")
        if tag == "form":
            self.found.append(
                (attribute_values.get("action"), attribute_values.get("method", "get").upper(), set(), {})
            )
        elif name and self.found and tag in ("input", "textarea", "select", "button"):
            *_, typed, others = self.found[-1]
            if tag in ("input", "textarea") and kind in ("text", "search", "password"):
                typed.add(name)
            others.setdefault(name, attribute_values.get("value") or "")


@pytest.fixture(scope="module")
def callers(whole):
    return create_role_clients(whole.staff)


@pytest.fixture(scope="module")
def replies(whole, callers):
    readable = [(row.roles[0], row.template) for row in MATRIX if "GET" in row.methods]
    readable += [(Role.CLINICIAN, template) for template in OTHER_STATES]
    found = {url: (role, callers[role].request("GET", whole.build_url(url))) for role, url in readable}
    for role, url, data in (
        (Role.RESEARCHER, "/models/research-data/", {}),
        (Role.ADMINISTRATOR, "/settings/audit/", {"export": "1"}),
        (Role.ADMINISTRATOR, "/settings/erasure/", {"identifier": whole.records["patient"].pk}),
        (Role.CLINICIAN, "/patients/", {"q": PRIVATE}),
        (Role.CLINICIAN, "/invitations/{invitation}/renew/", {}),
    ):
        found[f"POST {url}"] = role, callers[role].request("POST", whole.build_url(url), data)
    return found


@pytest.fixture(scope="module")
def pages(replies):
    return {url: reply.content.decode() for url, (_, reply) in replies.items() if reply.is_html}


def test_markup_stays_text_in_pages_and_letters(pages):
    assert [url for url, page in pages.items() if MARKUP in page.lower()] == []
    assert escape(PRIVATE) in pages["/blackouts/results/{blackout_result}/letter/"]
    assert sum(escape(MARKUP) in page for page in pages.values()) > 90


def test_markup_stays_text_in_charts(pages):
    """Plotly draws tags in its labels, so it is not enough that the JSON is escaped for the page."""
    found = re.findall(r'<script type="application/json">(.*?)</script>', "".join(pages.values()), re.S)
    figures = [str(json.loads(figure)) for figure in found]
    assert not any("<script" in figure for figure in figures)
    assert any("&lt;script" in figure for figure in figures)


def test_no_cell_of_a_spreadsheet_is_a_formula(replies):
    defused = set()
    for url, (_, reply) in replies.items():
        for name, data in reply.files.items():
            # An original is kept byte for byte.
            if name.endswith(".csv") and "originals" not in url + name:
                cells = [cell for row in csv.reader(io.StringIO(data.decode("utf-8-sig"))) for cell in row]
                assert not any(cell.lstrip().startswith(("=", "@")) for cell in cells), (url, name)
                defused |= {url for cell in cells if cell.startswith(f"'{FORMULA}")}
    assert "/import/{finished_import}/outcomes.csv" in defused


def test_names_stay_names_in_headers_and_archives(replies):
    for url, (_, reply) in replies.items():
        assert all(value.isprintable() for value in reply.response.headers.values()), url
        for name in reply.files if reply.content.startswith(b"PK") else ():
            path = PurePosixPath(name)
            assert (name.isprintable(), path.is_absolute(), ".." in path.parts) == (True, False, False), name
    original = replies["/balance/files/{unread_file}/"][1].response
    assert original["Content-Disposition"].startswith("attachment; filename")
    assert original["Content-Type"] == "application/octet-stream"


@pytest.mark.parametrize("text", [NUL, PRIVATE], ids=["NUL", "markup"])
def test_every_form_takes_hostile_text_or_refuses_it(whole, callers, replies, pages, text):
    """First in what is typed, then in every field. The client raises whatever a view lets escape."""
    sent = set()
    for template, page in pages.items():
        role, here = replies[template][0], whole.build_url(template.removeprefix("POST "))
        for action, method, typed, fields in FormFieldParser(page).found:
            url = action or here
            if (url, *fields) not in sent and fields.keys() - {"csrfmiddlewaretoken"}:
                sent.add((url, *fields))
                for names in filter(None, (typed, fields)):
                    reply = callers[role].request(method, url, fields | dict.fromkeys(names, text))
                    assert reply.status < 500, url
                    assert not (reply.is_html and MARKUP in reply.text), url
    assert len(sent) > 50


def test_a_nul_in_an_address_is_not_a_server_error(whole, callers):
    for url in (
        "/answer/a%00b",
        "/set-up/a%00b/",
        "/set-password/{clinic}/a%00b/",
        "/accounts/login/?next=/a%00b%0d%0aX:1",
        "/worklist/?show=%00&page=%00",
        "/import/{finished_import}/?outcome=%00",
        "/patients/{patient}/balance/compare/?first=%00&second=%00",
        "/api/v1/results/?status=%00",
        "/api/v1/patients/?cursor=cD0A",
    ):
        assert callers[Role.CLINICIAN].request("GET", whole.build_url(url)).status < 500, url


def test_a_nul_in_an_instrument_is_refused(callers):
    document = load_default_instruments()["patient"].model_dump(mode="json", exclude_defaults=True)
    upload = SimpleUploadedFile("own.json", json.dumps(document | {"version": "9", "title": NUL}).encode())
    reply = callers[Role.ADMINISTRATOR].request("POST", "/settings/questionnaires/", {"file": upload})
    assert (reply.status, reply.written_tables) == (200, set())
    assert "title" in str(reply.response.context["form"].errors)


@pytest.mark.parametrize("place", [b"\n", b","], ids=["after a line", "in the heading"])
def test_a_nul_inside_an_exams_file_fails_no_job(whole, place):
    """PostgreSQL cannot store one, so a message that quoted it would lose the exam's result."""
    originals = [make_sot_files(seed=3)[0], *make_mctsib_files(seed=3, duration_s=10)]
    for file in originals:
        damaged = SourceFile(file.name, file.data.replace(place, place + NUL.encode(), 1))
        clinician, patient = whole.staff.members[Role.CLINICIAN], whole.records["duplicate"]
        exam, _ = upload_exam(clinician, patient, [damaged], height_cm=170)
        Job.objects.exclude(subject_id=exam.pk).delete()
        run_waiting_jobs()
        assert Job.objects.get().state == Job.State.DONE


def test_a_nul_in_an_imported_table_is_refused(whole):
    clinician = whole.staff.members[Role.CLINICIAN]
    with pytest.raises(ValidationError):
        redcap.begin_import(clinician, build_redcap_export(NUL))
    with pytest.raises(ValidationError):
        imports.begin_import(
            clinician, SourceFile("list.csv", build_patient_list(replace_cells(ALDER, family=NUL)))
        )
