from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("analysis", "0005_blackout_checks_and_rules_version")]

    operations = [
        migrations.AddField(
            model_name="exam",
            name="waiting_since",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="examfile",
            name="trial_keys",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AlterField(
            model_name="examtrial",
            name="reading",
            field=models.CharField(max_length=100),
        ),
        migrations.AddIndex(
            model_name="exam",
            index=models.Index(
                condition=models.Q(("waiting_since__isnull", False)),
                fields=["clinic", "waiting_since"],
                name="exams_without_result",
            ),
        ),
    ]
