from typing import Any

from django.conf import settings
from django.db import migrations, models


def record_time_zone_in_use(apps: Any, schema_editor: Any) -> None:
    """An existing clinic keeps the zone that it had, which was UTC unless EQUIPOISE_TIME_ZONE was set."""
    apps.get_model("clinic", "Clinic").objects.update(time_zone=settings.TIME_ZONE_OVERRIDE or "UTC")


class Migration(migrations.Migration):
    dependencies = [("clinic", "0003_shared_cache")]

    operations = [
        migrations.AddField("clinic", "time_zone", models.CharField(blank=True, max_length=64)),
        migrations.RunPython(record_time_zone_in_use, migrations.RunPython.noop),
    ]
