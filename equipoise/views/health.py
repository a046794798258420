from django.contrib.auth.decorators import login_not_required
from django.db import OperationalError
from django.http import HttpRequest, JsonResponse
from django.utils import timezone

from analysis.jobs.queue import get_waiting_jobs
from analysis.models import Job
from equipoise.health import NotWritableError, check_database_writable, check_files_writable


@login_not_required
def check_health(request: HttpRequest) -> JsonResponse:
    """Run the write probes, and report the age of each queue's oldest waiting job."""
    try:
        check_files_writable()
        oldest = {queue: get_waiting_jobs(queue=queue).first() for queue in Job.Queue.values}
        check_database_writable()
    except NotWritableError as error:
        return JsonResponse({"status": error.status}, status=503)
    except OperationalError:
        return JsonResponse({"status": "database unreachable"}, status=503)
    now = timezone.now()
    waits = {queue: job and round((now - job.created_at).total_seconds()) for queue, job in oldest.items()}
    return JsonResponse({"status": "ok", "oldest_waiting_job_seconds": waits})
