"""REST API settings."""

from analysis.posturography.readers.limits import MAX_UPLOAD_BYTES, MB
from equipoise.settings.environment import env

# Per token and per web process.
API_REQUESTS_PER_MINUTE = env.int("EQUIPOISE_API_REQUESTS_PER_MINUTE", default=3000)
# The extra megabyte allows for multipart headers.
API_MAX_UPLOAD_BYTES = MAX_UPLOAD_BYTES + MB

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["clinic.api.authentication.TokenAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["clinic.api.authentication.HasRole"],
    "DEFAULT_PARSER_CLASSES": ["questionnaires.api.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "clinic.api.serializers.SingleFormatNegotiation",
    "DEFAULT_PAGINATION_CLASS": "clinic.api.pagination.CreatedAtPagination",
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_SCHEMA_CLASS": "equipoise.api.schema.AutoSchema",
    "EXCEPTION_HANDLER": "clinic.api.exception_handler.handle_exception",
    "URL_FORMAT_OVERRIDE": None,
    # An error can quote a field name with a lone surrogate, which UTF-8 cannot encode.
    "UNICODE_JSON": False,
}

SPECTACULAR_SETTINGS = {
    "TITLE": "Equipoise API",
    "VERSION": "1",
    "DESCRIPTION": "Patients, triage, exams, results and models, with the roles and audit of "
    "the pages. For research and evaluation: Equipoise is not a certified medical device.",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "GET_LIB_DOC_EXCLUDES": "equipoise.api.schema.list_excluded_classes",
    "ENUM_NAME_OVERRIDES": {
        "ResultStatus": "analysis.models.assessments.Assessment.Status",
        "ResponseStatus": "questionnaires.models.responses.Response.Status",
        "JobState": "analysis.models.jobs.Job.State",
        "ModelState": "analysis.models.learning.ModelVersion.State",
        "Respondent": "questionnaires.models.responses.Response.Who",
        "InvitedRespondent": "questionnaires.api.invitations.INVITEE_CHOICES",
        "UrgencyEnum": "analysis.rules.urgency.Urgency.choices",
        "UnitsEnum": ["m", "cm", "mm", "in"],
        "DiagnosisEnum": "clinic.models.episodes.Diagnosis",
    },
}
