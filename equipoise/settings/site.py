"""Apps, middleware, templates, static files, language and time zone."""

from importlib.resources import files
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import tzlocal
from django.core.exceptions import ImproperlyConfigured

from equipoise.settings.environment import env

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

INSTALLED_APPS = [
    "equipoise",
    "analysis",
    "questionnaires",
    "clinic",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "axes",
    "django_filters",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "clinic.middleware.SignInRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "clinic.middleware.SessionTimeoutMiddleware",
    "clinic.middleware.MembershipMiddleware",
    "clinic.time_zones.TimeZoneMiddleware",
    "clinic.middleware.AccessDenialAuditMiddleware",
    "clinic.concurrent_removal.ConcurrentRemovalMiddleware",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "equipoise.urls"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["clinic.templatetags.clinic_forms"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "clinic.draft_encryption.get_draft_key_context",
                "equipoise.navigation.build_navigation_context",
            ],
        },
    }
]
FORM_RENDERER = "clinic.forms.rendering.Renderer"
# Messages can name a patient, so they stay on the server and not in a cookie.
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static", ("plotly", str(files("plotly") / "package_data"))]
# Served from where they are installed, so there is no collectstatic step.
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 3600

LANGUAGE_CODE = "en-gb"


def _get_machine_time_zone() -> str:
    try:
        name = tzlocal.get_localzone_name()
    except ZoneInfoNotFoundError:  # The system's configuration files disagree.
        return "UTC"
    return "UTC" if name in (None, "Etc/UTC") else name


def _validate_time_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise ImproperlyConfigured(
            f"{name!r} is not a time zone. Set EQUIPOISE_TIME_ZONE to a name such as Europe/London."
        ) from error


# If set, it applies to every clinic. Otherwise each clinic has its own zone, and TIME_ZONE is the default.
TIME_ZONE_OVERRIDE = env.str("EQUIPOISE_TIME_ZONE", default="")
TIME_ZONE = _validate_time_zone(TIME_ZONE_OVERRIDE or _get_machine_time_zone())
