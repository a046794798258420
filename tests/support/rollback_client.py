"""A client that rolls back each request, and records its response, audit events and written tables."""

import io
import re
import zipfile
from dataclasses import dataclass
from functools import cached_property
from http.cookies import SimpleCookie

from django.db import connection, transaction
from django.http import HttpResponseBase
from django.test import Client
from django.utils import timezone

from clinic.models import AuditEvent
from tests.support.access_factories import sign_in

_WRITE = re.compile(r'(?:INSERT(?: OR IGNORE)? INTO|UPDATE|DELETE FROM) "(\w+)"')
_IGNORED_TABLES = {"clinic_auditevent", "clinic_apitoken", "django_session", "shared_cache"}


@dataclass(frozen=True)
class Reply:
    response: HttpResponseBase
    content: bytes
    audited_patients: set
    written_tables: set

    @property
    def status(self):
        return self.response.status_code

    @property
    def is_html(self):
        return self.response.get("Content-Type", "").startswith("text/html")

    @property
    def requires_sign_in(self):
        return self.status == 401 or self.response.get("Location", "").startswith("/accounts/login/?next=")

    @cached_property
    def files(self):
        """The members of a ZIP, or else the content under its download name."""
        if not self.content.startswith(b"PK\3\4"):
            return {self.response.get("Content-Disposition", "").rstrip('"'): self.content}
        with zipfile.ZipFile(io.BytesIO(self.content)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    @cached_property
    def text(self):
        """Headers, names and content, in lower case."""
        parts = (f"{name}\n{data.decode(errors='replace')}" for name, data in self.files.items())
        return "\n".join([*self.response.headers.values(), *parts]).lower()


class RollbackClient:
    """A client with `member`'s session and the API token `secret`, or anonymous without them."""

    def __init__(self, member=None, secret=None):
        self.client, self.secret = Client(), secret
        if member:
            sign_in(self.client, member.user.username)
        self.cookies = {name: cookie.value for name, cookie in self.client.cookies.items()}

    def request(self, method, url, data=None):
        self.client.cookies = SimpleCookie(self.cookies)
        options, tables = {}, set()
        if url.startswith("/api/"):
            options["headers"] = {"Authorization": f"Bearer {self.secret}"} if self.secret else {}
            options |= {"content_type": "application/json"} if method != "GET" else {}
        elif method == "POST":
            # A browser always sends this field, and Django takes a POST with none for an unbound form.
            data = {"csrfmiddlewaretoken": "unchecked", **(data or {})}

        def record_write(execute, sql, *args):
            tables.update(_WRITE.findall(sql[:80]))
            return execute(sql, *args)

        events = AuditEvent.objects.filter(at__gte=timezone.now())
        with transaction.atomic(), connection.execute_wrapper(record_write):
            response = getattr(self.client, method.lower())(url, data or {}, **options)
            content = response.getvalue()
            audited = (
                set(events.values_list("patient_id", flat=True)) if "clinic_auditevent" in tables else set()
            )
            transaction.set_rollback(True)
        return Reply(response, content, audited, tables - _IGNORED_TABLES)


def create_role_clients(staff):
    return {role: RollbackClient(member, staff.secrets[role]) for role, member in staff.members.items()}
