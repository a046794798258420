"""Every page of the role matrix, with forms' errors and the error pages, in a clinic full of hostile text."""

import re

from django.urls import path

from clinic.models import Role
from equipoise import urls
from tests.browser.browser_session import DESKTOP
from tests.support.url_matrix import MATRIX
from tests.support.whole_clinic import build_whole_clinic

# Sends the page's own form emptied, past the browser's checks, as an old browser or a stale page would.
SEND_EMPTY_FORM = """() => {
    const form = [...document.querySelectorAll("main form[method=post]")].find(
        (form) => form.getAttribute("action") === null && form.querySelector("[required]"));
    if (!form) return false;
    const empty = Object.assign(document.createElement("form"), {method: "post"});
    empty.append(form.querySelector("[name=csrfmiddlewaretoken]"));
    window.sendForm = () => document.body.appendChild(empty).submit();
    return true;
}"""


def raise_server_error(request):
    raise RuntimeError


urlpatterns = [path("crash/", raise_server_error), *urls.urlpatterns]


class PageAuditor:
    """Notes each fault and goes on, so that one run reports them all."""

    def __init__(self, session):
        self.visitor, self.page, self.pages = session, session.page, 0

    def open_page(self, url, name, status=200):
        assert self.page.goto(url).status == status, name
        self.inspect_page(name)

    def submit_form(self, name, status=200):
        with self.page.expect_navigation() as navigation:
            self.page.evaluate("sendForm()")
        assert navigation.value.status == status, name
        self.inspect_page(name)

    def inspect_page(self, name):
        self.pages += 1
        self.page.set_viewport_size(DESKTOP)
        try:
            self.visitor.assert_page_accessible(re.sub(r"\W+", "-", name).strip("-"))
        except AssertionError as fault:
            self.visitor.errors.append(f"{name}: {fault}")
        if self.page.evaluate("'Plotly' in window && !document.querySelector('.chart-plot')"):
            self.visitor.errors.append(f"{name} loads plotly and has no chart")


def test_every_page_is_sound(visit, client_for, settings):
    settings.ROOT_URLCONF = __name__
    whole = build_whole_clinic()
    member = whole.staff.members[Role.CLINICIAN]
    member.roles = Role.values
    member.save()
    client, staff, public = client_for(member), PageAuditor(visit(member)), PageAuditor(visit())

    for row in MATRIX:
        url, inspection = whole.build_url(row.template), public if row.is_public else staff
        if "GET" not in row.methods or row.is_api or row.status == 302:
            continue
        reply = client.head(url)
        if not reply.get("Content-Type", "").startswith("text/html") or "Content-Disposition" in reply:
            continue
        if not row.template.endswith("/awaited/"):  # A fragment for an open page.
            inspection.open_page(url, row.template, row.status)
            if "POST" in row.methods and inspection.page.evaluate(SEND_EMPTY_FORM):
                inspection.submit_form(f"{row.template} errors")

    staff.page.goto("/settings/erasure/")
    staff.page.get_by_label("Hospital number").fill(whole.build_url("{patient}"))
    staff.visitor.click("Find the record")
    staff.visitor.click("Erase this record")
    staff.visitor.expect_text("Nothing was erased")
    staff.inspect_page("erasure unconfirmed")
    staff.open_page("/accounts/logout/", "sign out")
    staff.open_page("/worklist/?page=none", "400", 400)
    staff.open_page("/no-such-page/", "404", 404)
    staff.open_page("/crash/", "500", 500)
    staff.visitor.errors[:] = [fault for fault in staff.visitor.errors if "status of 500" not in fault]
    public.page.goto(whole.build_url("/set-password/{password_link}"))
    assert public.page.evaluate(SEND_EMPTY_FORM)
    public.visitor.context.clear_cookies()
    public.submit_form("expired form", 403)
    member.roles = [Role.RESEARCHER]
    member.save()
    staff.open_page("/worklist/", "403", 403)
    assert staff.pages + public.pages > 120
