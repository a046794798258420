from django.db import migrations, models

import analysis.pathways


class Migration(migrations.Migration):
    dependencies = [
        ("analysis", "0007_migrate_trial_identity"),
    ]

    operations = [
        migrations.AlterField(
            model_name="assessment",
            name="test",
            field=models.CharField(choices=analysis.pathways.get_test_choices, max_length=20),
        ),
        migrations.AlterField(
            model_name="frozencohort",
            name="feature_set",
            field=models.CharField(choices=analysis.pathways.get_feature_set_choices, max_length=30),
        ),
        migrations.AlterField(
            model_name="frozencohort",
            name="test",
            field=models.CharField(choices=analysis.pathways.get_test_choices, max_length=20),
        ),
        migrations.AlterField(
            model_name="modelversion",
            name="slot",
            field=models.CharField(choices=analysis.pathways.get_slot_choices, max_length=30),
        ),
        migrations.AlterField(
            model_name="score",
            name="test",
            field=models.CharField(choices=analysis.pathways.get_test_choices, max_length=20),
        ),
    ]
