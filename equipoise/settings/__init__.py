"""Settings for every install. Environment variables select the database, broker and public URL."""

from equipoise.settings.access import *  # noqa: F403
from equipoise.settings.api import *  # noqa: F403
from equipoise.settings.jobs import *  # noqa: F403
from equipoise.settings.logs import *  # noqa: F403
from equipoise.settings.public_url import *  # noqa: F403
from equipoise.settings.secret_key import *  # noqa: F403
from equipoise.settings.site import *  # noqa: F403
from equipoise.settings.storage import *  # noqa: F403
