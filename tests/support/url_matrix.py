"""The roles that may request each URL. It is maintained separately from the views, to cross-check them.

Roles: C clinician, R researcher, P approver, A administrator, or `anyone`, signed in or not.
Methods: those that the URL accepts. A number after them is the status of a GET, where that is not 200.
Names in braces are records of `tests.support.whole_clinic`. A URL is repeated for each state with
its own page.
"""

from dataclasses import dataclass
from string import Formatter

from clinic.models import Role

_MATRIX = """
anyone  GET             /healthz
anyone  GET,POST        /answer/{link}
anyone  GET,POST        /answer/{link}?step=1
anyone  GET,POST,404    /answer/mangled
anyone  GET             /answered/
anyone  GET,POST,404    /set-up/used/
anyone  GET,POST        /set-password/{password_link}
anyone  GET,POST        /accounts/login/
anyone  GET,POST,302    /accounts/login/code/
anyone  POST,404        /accounts/oidc/
anyone  GET,404         /accounts/oidc/callback/
anyone  GET             /accounts/session/
anyone  GET,POST,302    /accounts/logout/

CRPA    GET,302         /
CRPA    GET             /accounts/
CRPA    GET,POST        /accounts/confirm/
CRPA    GET,POST,302    /accounts/confirm/code/
CRPA    GET,POST        /accounts/password/
CRPA    GET,302         /accounts/second-factor/
CRPA    GET,POST        /accounts/second-factor/on/
CRPA    GET,POST,404    /accounts/second-factor/off/
CRPA    GET,404         /accounts/recovery-codes/
CRPA    GET,POST        /accounts/recovery-codes/new/
CRPA    POST            /accounts/clinics/{clinic}/
CRPA    GET             /accounts/tokens/
CRPA    GET,POST        /accounts/tokens/new/
C--A    POST            /accounts/tokens/{clinicians_token}/revoke/
CRPA    GET             /evidence/
CRPA    GET             /blank-forms/clinician/
CRPA    GET             /import/redcap/dictionary.csv

C---    GET             /worklist/
C---    GET             /worklist/?show=reviewed
C---    GET,POST        /patients/
C---    GET,POST        /patients/new/
C---    GET             /patients/{patient}/
C---    GET,POST        /patients/{patient}/edit/
C---    GET,POST        /patients/{patient}/research/
C---    GET,POST        /patients/{patient}/merge/
C---    GET,POST        /patients/{patient}/merge/{duplicate}/
C---    GET             /patients/{patient}/export/
C---    GET             /patients/{patient}/fhir/
C---    GET,POST        /episodes/{blackout}/diagnosis/
C---    GET,POST        /results/{blackout_result}/review/
C---    GET             /results/{tracking_result}/awaited/

C---    GET,POST        /patients/{patient}/blackouts/new/
C---    GET             /blackouts/{blackout}/
C---    GET,POST        /blackouts/{blackout}/details/
C---    POST            /blackouts/{blackout}/stop-waiting/
C---    POST            /blackouts/{blackout}/checks/
C---    POST            /blackouts/{blackout}/forms/
C---    GET,POST        /blackouts/{blackout}/invite/patient/
C---    GET,POST        /blackouts/{blackout}/invite/witness/
C---    GET,POST        /blackouts/forms/{draft}/
C---    GET             /blackouts/results/{blackout_result}/
C---    GET             /blackouts/results/{blackout_result}/letter/
C---    POST            /invitations/{invitation}/renew/
C---    POST            /invitations/{invitation}/revoke/
C---    GET             /responses/{submitted}/
C---    POST            /responses/{submitted}/correct/
C---    POST            /responses/{submitted}/choose/
C---    GET,POST        /responses/{submitted}/in-error/

C---    GET             /patients/{patient}/balance/
C---    GET             /patients/{patient}/balance/compare/?first={sot_result}&second={standing_result}
C---    GET,POST        /patients/{patient}/balance/upload/
C---    POST            /patients/{patient}/balance/preview/
C---    GET,POST        /patients/{patient}/balance/tracking/
C---    GET             /balance/template.csv
C---    GET             /balance/exams/{unread_exam}/
C---    GET             /balance/exams/{waiting_exam}/
C---    GET,POST        /balance/exams/{exam}/details/
C---    GET,POST        /balance/exams/{exam}/trials/
C---    POST            /balance/exams/{exam}/again/
C---    GET,POST        /balance/exams/{exam}/error/
C---    GET,POST        /balance/exams/{exam}/files/
C---    GET             /balance/exams/{exam}/originals.zip
C---    GET             /balance/files/{unread_file}/
C---    GET,POST        /balance/files/{unread_file}/layout/
C---    GET             /balance/results/{sot_result}/
C---    GET             /balance/results/{standing_result}/
C---    GET             /balance/results/{recalled_result}/
C---    GET             /balance/results/{sot_result}/trials/{trial}/

C---    GET,POST        /import/
C---    GET             /import/patient-list.csv
C---    GET,POST        /import/{asking_import}/
C---    GET,POST        /import/{uploading_import}/
C---    GET,POST        /import/{checked_import}/
C---    GET             /import/{finished_import}/
C---    POST            /import/{uploading_import}/files/
C---    POST            /import/{checked_import}/start/
C---    POST            /import/{checked_import}/resume/
C---    POST            /import/{checked_import}/stop/
C---    POST            /import/{checked_import}/discard/
C---    GET             /import/{finished_import}/outcomes.csv
C---    GET,POST        /import/redcap/
C---    GET,POST        /import/redcap/{mapping_redcap}/
C---    GET             /import/redcap/{checked_redcap}/
C---    GET             /import/redcap/{finished_redcap}/
C---    GET,POST        /import/redcap/{mapping_redcap}/columns/6/
C---    POST            /import/redcap/{checked_redcap}/step/
C---    GET             /import/redcap/{checked_redcap}/rows.csv

CRPA    GET             /models/
CRPA    GET             /models/cohorts/
-R--    GET,POST        /models/cohorts/new/
-R--    GET,POST        /models/cohorts/new/sot/
CRPA    GET,POST        /models/cohorts/{cohort}/
-R--    POST            /models/cohorts/{freezing_cohort}/cancel/
CRPA    GET             /models/{model}/
CRPA    GET             /models/{training_model}/
-R--    POST            /models/{training_model}/cancel/
-R--    POST            /models/{model}/refit/
--P-    GET,POST        /models/{model}/decide/approve/
-RP-    GET,POST        /models/{model}/decide/shadow/
-RP-    GET,POST        /models/{model}/decide/discard/
--P-    GET,POST        /models/{model}/decide/retire/
--PA    GET,POST        /models/{model}/decide/recall/
CRPA    GET             /models/{model}/results/
CRPA    GET             /models/{model}/monitoring/
CRPA    GET             /models/{model}/card/
CRPA    GET             /models/{model}/card.html
CRPA    GET             /models/{model}/report.html
CRPA    GET             /models/{model}/methods.txt
-R--    GET             /models/{model}/predictions.csv
CRPA    GET             /models/monitoring/
CRPA    GET             /models/monitoring/blackout/
-R--    GET,POST        /models/research-data/

---A    GET             /settings/
---A    GET,POST        /settings/audit/
---A    GET,POST        /settings/erasure/
---A    GET,POST        /settings/clinic/
---A    GET,POST        /settings/clinics/new/
---A    GET             /settings/users/
---A    GET,POST        /settings/users/new/
---A    GET,POST        /settings/users/existing/
---A    GET,POST        /settings/users/{colleague}/
---A    GET,POST        /settings/users/{colleague}/details/
---A    POST            /settings/users/{colleague}/reset-password/
---A    POST            /settings/users/{colleague}/reset-second-factor/
---A    POST            /settings/users/{colleague}/unlock/
---A    GET             /settings/tokens/
---A    GET,POST        /settings/blackouts/
---A    GET,POST        /settings/questionnaires/
---A    GET             /settings/questionnaires/patient.json
---A    POST            /settings/questionnaires/patient/restore/
---A    GET,POST        /settings/sot-norms/
---A    POST            /settings/sot-norms/stop/
---A    GET             /settings/devices/
---A    POST            /settings/devices/{profile}/forget/

anyone  GET             /api/v1/schema/
anyone  GET             /api/v1/docs/
anyone  GET,404         /api/v1/mistyped/
CRPA    GET             /api/v1/me/
CRPA    GET             /api/v1/instruments/
---A    POST            /api/v1/instruments/load/
---A    POST            /api/v1/instruments/restore/
CRPA    POST            /api/v1/triage/
C---    GET             /api/v1/worklist/
C---    GET             /api/v1/worklist/reviewed/
C---    GET,POST        /api/v1/patients/
C---    POST            /api/v1/patients/search/
---A    POST            /api/v1/patients/find-for-erasure/
C---    GET,PATCH       /api/v1/patients/{patient}/
C---    GET             /api/v1/patients/{patient}/duplicates/
C---    POST            /api/v1/patients/{patient}/merge/
C---    GET,POST        /api/v1/patients/{patient}/episodes/
C---    GET,POST        /api/v1/patients/{patient}/exams/
C---    POST            /api/v1/patients/{patient}/tracking-numbers/
C---    GET             /api/v1/patients/{patient}/export/
C---    GET             /api/v1/patients/{patient}/fhir/
---A    POST            /api/v1/patients/{duplicate}/erase/
C---    GET,PATCH       /api/v1/episodes/{blackout}/
C---    POST            /api/v1/episodes/{blackout}/accounts/
C---    POST            /api/v1/episodes/{blackout}/confirm-checks/
C---    POST            /api/v1/episodes/{blackout}/stop-waiting/
C---    GET,POST        /api/v1/episodes/{blackout}/diagnoses/
C---    GET,POST        /api/v1/episodes/{blackout}/responses/
C---    POST            /api/v1/episodes/{blackout}/witnesses/
C---    GET,POST        /api/v1/episodes/{blackout}/invitations/
C---    GET,PATCH       /api/v1/responses/{draft}/
C---    GET             /api/v1/responses/{draft}/wording/
C---    POST            /api/v1/responses/{draft}/submit/
C---    POST            /api/v1/responses/{submitted}/choose/
C---    POST            /api/v1/responses/{submitted}/correct/
C---    POST            /api/v1/responses/{submitted}/withdraw/
C---    GET             /api/v1/invitations/{invitation}/
C---    POST            /api/v1/invitations/{invitation}/renew/
C---    POST            /api/v1/invitations/{invitation}/revoke/
C---    GET,PATCH       /api/v1/exams/{exam}/
C---    POST            /api/v1/exams/{exam}/analyse/
C---    POST            /api/v1/exams/{exam}/files/
C---    POST            /api/v1/exams/{exam}/trials/
C---    POST            /api/v1/exams/{exam}/withdraw/
C---    GET             /api/v1/files/{unread_file}/
C---    GET,POST        /api/v1/files/{unread_file}/layout/
C---    GET             /api/v1/results/
C---    GET             /api/v1/results/{blackout_result}/
C---    POST            /api/v1/results/{blackout_result}/reviews/
CRPA    GET             /api/v1/cohorts/
-R--    POST            /api/v1/cohorts/freeze/
CRPA    GET             /api/v1/cohorts/{cohort}/
-R--    POST            /api/v1/cohorts/{freezing_cohort}/cancel/
-R--    POST            /api/v1/cohorts/{cohort}/train/
CRPA    GET             /api/v1/models/
CRPA    GET             /api/v1/models/starters/monitoring/
CRPA    GET             /api/v1/models/{model}/
CRPA    POST            /api/v1/models/{model}/moves/
-R--    POST            /api/v1/models/{training_model}/cancel/
-R--    POST            /api/v1/models/{model}/refit/
CRPA    GET             /api/v1/models/{model}/report/
-R--    GET             /api/v1/models/{model}/predictions/
CRPA    GET             /api/v1/models/{model}/monitoring/
CRPA    GET             /api/v1/models/{model}/results/
"""

_ROLES = {"C": Role.CLINICIAN, "R": Role.RESEARCHER, "P": Role.APPROVER, "A": Role.ADMINISTRATOR}


@dataclass(frozen=True)
class Row:
    template: str
    roles: tuple[Role, ...]
    is_public: bool
    methods: tuple[str, ...]
    status: int

    @property
    def is_api(self):
        return self.template.startswith("/api/") and not self.is_public

    @property
    def records(self):
        return [name for _, name, _, _ in Formatter().parse(self.template) if name]


def _parse_row(role_letters, methods, template):
    words = methods.split(",")
    status = int(words.pop()) if words[-1].isdigit() else 200
    is_public = role_letters == "anyone"
    roles = tuple(role for letter, role in _ROLES.items() if is_public or letter in role_letters)
    return Row(template, roles, is_public, tuple(words), status)


MATRIX = [_parse_row(*line.split()) for line in _MATRIX.splitlines() if line]
