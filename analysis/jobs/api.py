from typing import Any, ClassVar

from rest_framework import serializers

from analysis.jobs.queue import get_latest_job
from analysis.models import Job


class JobSerializer(serializers.ModelSerializer):
    is_open = serializers.BooleanField(help_text="Ask again until this is false.")

    class Meta:
        model = Job
        fields = ["state", "is_open", "progress", "message"]


class LatestJobMixin(serializers.Serializer):
    """Add `job`, the instance's latest job of kind `job_kind`."""

    job_kind: ClassVar[str]
    job = JobSerializer(allow_null=True)

    def to_representation(self, instance: Any) -> dict[str, Any]:
        # Read the job before the instance, so that a finished job's output is always in the response.
        instance.job = get_latest_job(self.job_kind, instance)
        instance.refresh_from_db()
        return super().to_representation(instance)
