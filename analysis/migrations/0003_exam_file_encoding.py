"""Record the encoding in which stored files were read, and the trial lengths of each saved rate."""

from typing import Any

from django.db import migrations, models

# Text that was not Unicode used to be read in this encoding without being asked.
IMPLICIT_ENCODING = "cp1252"


def get_sample_counts(apps: Any, profile: Any) -> list[int]:
    """Return the lengths of the complete trials in the first exam that was read at the profile's rate."""
    rate_hz = profile.settings["rate_hz"]
    assessments = apps.get_model("analysis", "Assessment").objects.filter(
        clinic_id=profile.clinic_id, exam__profiles__has_key=profile.signature
    )
    for result in assessments.order_by("created_at").values_list("result", flat=True).iterator():
        trials = [t for t in result.get("trials", []) if t["rate_hz"] == rate_hz and t["state"] == "complete"]
        if trials:
            return sorted({round(trial["duration_s"] * rate_hz) for trial in trials})
    return []


def record_implicit_settings(apps: Any, schema_editor: Any) -> None:
    apps.get_model("analysis", "ExamFile").objects.update(encoding=IMPLICIT_ENCODING)
    for profile in apps.get_model("analysis", "SavedProfile").objects.all():
        profile.settings["encoding"] = IMPLICIT_ENCODING
        if "rate_hz" in profile.settings and (sample_counts := get_sample_counts(apps, profile)):
            profile.settings["sample_counts"] = sample_counts
        profile.save(update_fields=["settings"])


class Migration(migrations.Migration):
    dependencies = [("analysis", "0002_initial")]

    operations = [
        migrations.AddField(
            model_name="examfile",
            name="encoding",
            field=models.CharField(blank=True, default="", max_length=40),
        ),
        migrations.RunPython(record_implicit_settings, migrations.RunPython.noop),
    ]
