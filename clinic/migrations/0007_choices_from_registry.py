from django.db import migrations, models

import clinic.episode_kinds


class Migration(migrations.Migration):
    dependencies = [
        ("clinic", "0006_populate_patient_identifiers"),
    ]

    operations = [
        migrations.AlterField(
            model_name="episode",
            name="kind",
            field=models.CharField(choices=clinic.episode_kinds.get_episode_kind_choices, max_length=10),
        ),
    ]
