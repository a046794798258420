"""Authentication, session and lockout settings."""

from datetime import timedelta

from equipoise.settings.environment import env

# For `manage.py runserver` alone: the servers refuse to start with it.
DEBUG = env.bool("EQUIPOISE_DEBUG", default=False)

AUTH_USER_MODEL = "clinic.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "allauth.account.auth_backends.AuthenticationBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]
PASSWORD_RESET_TIMEOUT = 3 * 24 * 3600
LOGIN_URL = LOGOUT_REDIRECT_URL = "account_login"
LOGIN_REDIRECT_URL = "home"

SESSION_IDLE_SECONDS = 15 * 60
SESSION_COOKIE_AGE = 12 * 3600
SESSION_EXPIRE_AT_BROWSER_CLOSE = True

ACCOUNT_ADAPTER = "clinic.sign_in.AccountAdapter"
ACCOUNT_FORMS = {"login": "clinic.forms.sign_in.SignInForm"}
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = False
# allauth rate-limits by IP address, which a whole ward can share. axes counts by account.
ACCOUNT_RATE_LIMITS = False

AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = ["username"]
SILENCED_SYSTEM_CHECKS = ["axes.W006"]  # It asks for lockout by address.
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_USERNAME_CALLABLE = "clinic.lockout.get_attempt_key"
AXES_SENSITIVE_PARAMETERS = ["username", "login", "code", "old_password", "new_password1", "new_password2"]
AXES_LOCKOUT_TEMPLATE = "account/locked.html"
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = AXES_VERBOSE = False

MFA_ADAPTER = "clinic.mfa.SecondFactorAdapter"
MFA_FORMS = {
    "authenticate": "clinic.forms.sign_in.CodeForm",
    "reauthenticate": "clinic.forms.sign_in.ConfirmingCodeForm",
}
MFA_TOTP_ISSUER = "Equipoise"
MFA_TOTP_TOLERANCE = 1
MFA_RECOVERY_CODES_SHOW_ONCE = True
# allauth remembers used codes in the cache, so every process must share it.
CACHES = {"default": {"BACKEND": "django.core.cache.backends.db.DatabaseCache", "LOCATION": "shared_cache"}}

OIDC_ISSUER = env.str("EQUIPOISE_OIDC_ISSUER", default="").rstrip("/")
OIDC_CLAIM = env.str("EQUIPOISE_OIDC_CLAIM", default="email")
OIDC_APP = {
    "provider_id": "hospital",
    "name": env.str("EQUIPOISE_OIDC_NAME", default="your hospital account"),
    "client_id": env.str("EQUIPOISE_OIDC_CLIENT_ID", default=""),
    "secret": env.str("EQUIPOISE_OIDC_CLIENT_SECRET", default=""),
    "settings": {
        "server_url": OIDC_ISSUER,
        "oauth_pkce_enabled": True,
        # On a shared computer the provider may still have the previous user's session.
        "auth_params": {"prompt": "login"},
    },
}
SOCIALACCOUNT_ADAPTER = "clinic.single_sign_on.SingleSignOnAdapter"
SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [OIDC_APP] if OIDC_ISSUER else []}}
