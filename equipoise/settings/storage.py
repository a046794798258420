"""The database and the uploads."""

from analysis.posturography.readers.limits import MAX_FILES_PER_UPLOAD
from equipoise.settings.environment import DATA_DIR, env

if env.str("DATABASE_URL", default=""):
    _database = env.db("DATABASE_URL")
else:
    _database = {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "equipoise.sqlite3"}

if _database["ENGINE"].endswith("sqlite3"):
    # IMMEDIATE makes writers queue at BEGIN, where the timeout applies, and not fail in mid-transaction.
    _database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
    }

DATABASES = {"default": {**_database, "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# No MEDIA_URL: uploads leave only through audited views.
MEDIA_ROOT = DATA_DIR / "uploads"
_storage = env.json("EQUIPOISE_STORAGE", default={"BACKEND": "django.core.files.storage.FileSystemStorage"})
STORAGES = {
    "default": {
        "BACKEND": "clinic.storage.create_storage",
        "OPTIONS": {"backend": _storage["BACKEND"], "options": _storage.get("OPTIONS", {})},
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
BACKUP_PASSPHRASE = env.str("EQUIPOISE_BACKUP_PASSPHRASE", default="")
FILE_UPLOAD_HANDLERS = [
    "django.core.files.uploadhandler.MemoryFileUploadHandler",
    "clinic.storage.UnnamedFileUploadHandler",
]
FILE_UPLOAD_PERMISSIONS = 0o600
FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o700
DATA_UPLOAD_MAX_NUMBER_FILES = MAX_FILES_PER_UPLOAD
# The form that chooses trials has several fields for each file.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5 * MAX_FILES_PER_UPLOAD
