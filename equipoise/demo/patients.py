from datetime import timedelta

from django.utils import timezone

from clinic.models import Membership, Patient
from clinic.services.patients import register_patient

# Tree names, so that the patients are recognisably simulated.
FAMILY_NAMES = (
    "Alder Aspen Beech Birch Cedar Elder Hazel Holly Juniper Larch Linden Maple Olive Rowan Spruce Willow Yew"
)
GIVEN_NAMES = {
    Patient.Sex.FEMALE: "Amira Beatriz Clara Devi Elin Freya Grace Hana Imogen Jun Keira",
    Patient.Sex.MALE: "Arun Bruno Callum Dara Emeka Felix Gethin Hugo Idris Jonas Kenji",
}


def create_simulated_patient(clinician: Membership, age: int) -> Patient:
    serial = Patient.objects.for_member(clinician).count() + 1
    sex = list(GIVEN_NAMES)[serial % 2]
    family_names, given_names = FAMILY_NAMES.split(), GIVEN_NAMES[sex].split()
    return register_patient(
        clinician,
        family_name=family_names[serial * 5 % len(family_names)],
        given_name=given_names[serial % len(given_names)],
        sex=sex,
        birth_date=timezone.localdate() - timedelta(days=round(365.25 * age) + 150 + serial * 37 % 200),
        number=f"SIM-{serial:04}",
    )
