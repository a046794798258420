"""Conformance to the OpenAPI schema. EQUIPOISE_FUZZ_EXAMPLES sets the example count per operation."""

import os

import pytest
import schemathesis
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from clinic.models import Role
from equipoise.api.schema import build_schema
from tests.support.api_factories import ROOT, ApiClient, create_url_records
from tests.support.factories import MemberFactory

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
PREFIXES_WITHOUT_PATIENT_DATA = {"me", "instruments", "triage", "cohorts", "models"}
MAX_EXAMPLES = int(os.environ.get("EQUIPOISE_FUZZ_EXAMPLES", 4))


def test_the_schema_is_valid_and_has_no_warnings(tmp_path):
    call_command("spectacular", validate=True, fail_on_warn=True, file=tmp_path / "schema.yml")


def test_every_operation_keeps_to_the_roles_and_the_clinic(clinic, client):
    ids = create_url_records(MemberFactory(clinic=clinic, roles=Role.values))
    other_clinic_client = ApiClient(MemberFactory(roles=Role.values))
    clients = {role: ApiClient(MemberFactory(clinic=clinic, roles=[role])) for role in Role.values}
    for template, methods in build_schema()["paths"].items():
        path = template.format(**ids).removeprefix(ROOT)
        for method, operation in methods.items():
            assert client.generic(method, ROOT + path).status_code == 401, template
            if "{" in template:
                assert other_clinic_client(method, path, expect=404)["code"] == "not_found", template
            required_role = operation["description"].rpartition("Role: ")[2].rstrip(".")
            has_patient_data = template.split("/")[3] not in PREFIXES_WITHOUT_PATIENT_DATA
            assert required_role in ("clinician", "administrator") or not has_patient_data, template
            for role in set(clients) - {required_role} if required_role != "any" else ():
                assert clients[role](method, path, expect=403)["code"] == "permission_denied", template


@pytest.mark.django_db(transaction=True)
def test_generated_requests_give_no_server_error_and_no_mismatch():
    member = MemberFactory(roles=Role.values)
    ids = {name: str(pk) for name, pk in create_url_records(member).items()}
    headers = {"Authorization": f"Bearer {ApiClient(member).secret}"}
    schema = schemathesis.openapi.from_wsgi(f"{ROOT}/schema/", get_wsgi_application())
    operations = [result.ok() for result in schema.get_all_operations()]
    succeeded = set()

    def send_case(case):
        case.path_parameters = {name: ids[name] for name in case.path_parameters or {}}
        if case.call_and_validate(headers=headers, checks=CHECKS).status_code < 300:
            succeeded.add(case.operation.label)

    # Withdrawal and erasure run last, so that the other operations find active records.
    for operation in sorted(operations, key=lambda o: ("erase/" in o.path, "withdraw" in o.path)):
        if not (operation.body or operation.query):
            send_case(operation.Case(path_parameters={each.name: "" for each in operation.path_parameters}))
            continue
        for mode in schemathesis.GenerationMode:

            @settings(
                max_examples=MAX_EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
            )
            @given(operation.as_strategy(generation_mode=mode))
            def run_fuzz_case(case):
                send_case(case)

            run_fuzz_case()
    assert len(succeeded) > 0.75 * len(operations), "At most 75% of operations returned a 2xx status."
