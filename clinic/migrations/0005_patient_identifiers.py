import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("clinic", "0004_clinic_time_zone"),
    ]

    operations = [
        migrations.AddField(
            model_name="patient",
            name="request_id",
            field=models.UUIDField(blank=True, editable=False, null=True),
        ),
        migrations.CreateModel(
            name="ErasedIdentifier",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "system",
                    models.CharField(
                        choices=[("hospital_number", "Hospital Number"), ("record_id", "Record Id")],
                        max_length=20,
                    ),
                ),
                ("key", models.CharField(max_length=64)),
                ("secret_fingerprint", models.CharField(blank=True, max_length=64)),
                ("erased_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "clinic",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="clinic.clinic",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("clinic", "key"), name="one_erasure_per_identifier")
                ],
            },
        ),
        migrations.CreateModel(
            name="PatientIdentifier",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "system",
                    models.CharField(
                        choices=[("hospital_number", "Hospital Number"), ("record_id", "Record Id")],
                        default="hospital_number",
                        max_length=20,
                    ),
                ),
                ("value", models.CharField(max_length=40)),
                ("key", models.TextField(editable=False)),
                ("is_current", models.BooleanField(default=True)),
                (
                    "clinic",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="clinic.clinic",
                    ),
                ),
                (
                    "patient",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="identifiers",
                        to="clinic.patient",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["key", "clinic"], name="identifier_by_key")],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("is_current", True)),
                        fields=("patient", "system"),
                        name="one_current_identifier",
                    )
                ],
            },
        ),
    ]
