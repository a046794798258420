import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "equipoise.settings")
application = get_wsgi_application()

from clinic.checks import reject_unsafe_settings  # noqa: E402
from equipoise.health import check_files_writable  # noqa: E402

reject_unsafe_settings()
check_files_writable()
