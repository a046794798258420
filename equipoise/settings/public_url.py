"""The public URL, and the HTTPS and content security settings that depend on it."""

from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from django.utils.csp import CSP

from equipoise.settings.environment import env

PUBLIC_URL = env.str("EQUIPOISE_URL", default="").strip().rstrip("/").lower()
try:
    _public = urlsplit(PUBLIC_URL)
except ValueError as error:
    raise ImproperlyConfigured(f"EQUIPOISE_URL is not an address: {error}.") from error

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]

if _public.scheme == "https" and _public.hostname:
    ALLOWED_HOSTS.append(f"[{_public.hostname}]" if ":" in _public.hostname else _public.hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL.removesuffix(":443")]
    CSRF_COOKIE_SECURE = SESSION_COOKIE_SECURE = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = _public.netloc
    # Health checks bypass the proxy.
    SECURE_REDIRECT_EXEMPT = [r"^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

SECURE_CSP: dict[str, list[str]] = {
    "default-src": [CSP.SELF],
    # plotly positions everything with inline styles; Bootstrap's form icons are data: images.
    "style-src": [CSP.SELF, CSP.UNSAFE_INLINE],
    "img-src": [CSP.SELF, "data:"],
    "form-action": [CSP.SELF],
    "base-uri": [CSP.NONE],
    "object-src": [CSP.NONE],
    "frame-ancestors": [CSP.NONE],
}
