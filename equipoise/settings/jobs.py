"""Background jobs. The database holds each job, so the broker needs no persistence."""

from equipoise.settings.environment import DATA_DIR, env

REDIS_URL = env.str("REDIS_URL", default="")

# By `Job.kind`. Only a worker imports these, so the web process never loads numba.
JOB_HANDLERS = {
    "analyse_exam": "analysis.exams.handlers.analyse_exam",
    "plan_import": "analysis.archive.handlers.plan_import",
    "run_import": "analysis.archive.handlers.run_import",
    "import_redcap": "equipoise.integrations.redcap.handlers.import_redcap",
    "freeze_cohort": "analysis.registry.handlers.training.freeze_cohort",
    "reissue_results": "analysis.registry.handlers.scoring.reissue_results",
    "train_model": "analysis.registry.handlers.training.train_model",
    "score_assessment": "analysis.registry.handlers.scoring.score_assessment",
}

# A running worker renews its lease, so this is the delay before a killed worker's job is retried.
JOB_LEASE_SECONDS = env.float("EQUIPOISE_JOB_LEASE_SECONDS", default=30)

# By queue. A job that neither finishes nor reports progress for this long has hung.
JOB_TIMEOUT_SECONDS = {
    "clinical": env.float("EQUIPOISE_CLINICAL_JOB_TIMEOUT_SECONDS", default=15 * 60),
    "bulk": env.float("EQUIPOISE_BULK_JOB_TIMEOUT_SECONDS", default=12 * 3600),
}

MONITORING_RECOUNT_SECONDS = 300

# The interval in seconds by function path. They run on the bulk queue, so they delay no upload.
PERIODIC_TASKS = {
    "clinic.stored_files.delete_orphaned_files": 60,
    "equipoise.data_requests.complete_erasures": 600,
    "analysis.archive.services.retention.stop_abandoned_imports": 600,
    "equipoise.integrations.redcap.retention.stop_abandoned_imports": 600,
    "analysis.registry.services.monitoring.refresh_monitoring_cache": MONITORING_RECOUNT_SECONDS,
}

CELERY_BROKER_URL = REDIS_URL
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
# An upload must not block on an unreachable broker: the sweeper publishes its job later.
CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 1, "socket_timeout": 5, "max_retries": 0}
CELERY_TASK_PUBLISH_RETRY = False
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_DEFAULT_QUEUE = "clinical"
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BEAT_SCHEDULE_FILENAME = str(DATA_DIR / "beat-schedule")
CELERY_BEAT_SCHEDULE = {
    task_path: {
        "task": "analysis.tasks.run_periodic_task",
        "args": [task_path],
        "schedule": seconds,
        "options": {"queue": "bulk", "expires": seconds},
    }
    for task_path, seconds in PERIODIC_TASKS.items()
}
