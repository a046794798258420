from collections.abc import Callable
from pathlib import Path

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.utils.crypto import salted_hmac

from analysis.errors import InputError
from analysis.jobs.worker import run_waiting_jobs
from clinic.models import Clinic
from equipoise.demo import archive, balance, blackouts, models
from equipoise.demo.staff import create_staff

PARTS = (
    (blackouts, "Assessing blackouts"),
    (balance, "Analysing balance exams"),
    (archive, "Writing sample files"),
    (models, "Training models"),
)


def derive_demo_password() -> str:
    """Derive the demo password from SECRET_KEY, so that it is stable and unique to the install."""
    return "demo-" + salted_hmac("demo-password", "").hexdigest()[:10]


def prepare_demo(samples: Path, report: Callable[[str], None]) -> None:
    if Clinic.objects.filter(is_simulated=False).exists():
        raise InputError("This database holds a real clinic. Unset DATABASE_URL, or give the demo its own.")
    if Clinic.objects.exists():
        return
    report("Simulating the demo clinic. This happens once, and takes up to a minute.")
    samples.mkdir(exist_ok=True)
    # One transaction, so that an interrupted first start leaves no partial data.
    with transaction.atomic():
        clinic = Clinic.objects.create(name="Demo clinic", is_simulated=True)
        staff = create_staff(clinic, make_password(derive_demo_password()))
        for part, step in PARTS:
            report(f"  {step}")
            part.populate(staff, samples)
            run_waiting_jobs()
