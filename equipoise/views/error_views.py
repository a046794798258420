from django.http import HttpRequest, HttpResponse
from django.views import defaults

from clinic.api.errors import build_error_response


def handle_server_error(request: HttpRequest) -> HttpResponse:
    """Return a JSON error for an API path, else the HTML error page."""
    if request.path_info.startswith("/api/"):
        message = "Something went wrong, and the fault has been logged."
        return build_error_response(500, "server_error", message)
    return defaults.server_error(request)
