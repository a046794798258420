from datetime import date

import factory
from django.utils import timezone

from clinic.models import Clinic, Episode, Membership, Patient, Role, User
from tests.support.credentials import PASSWORD


def compute_birth_date(age):
    return date(timezone.localdate().year - age, 1, 1)


class ClinicFactory(factory.django.DjangoModelFactory):
    name = factory.Sequence("Clinic {}".format)

    class Meta:
        model = Clinic


class UserFactory(factory.django.DjangoModelFactory):
    username = factory.Sequence("user{}".format)
    password = factory.django.Password(PASSWORD)

    class Meta:
        model = User


class MemberFactory(factory.django.DjangoModelFactory):
    user = factory.SubFactory(UserFactory)
    clinic = factory.SubFactory(ClinicFactory)
    roles = factory.LazyFunction(lambda: [Role.CLINICIAN])

    class Meta:
        model = Membership


class PatientFactory(factory.django.DjangoModelFactory):
    clinic = factory.SubFactory(ClinicFactory)
    family_name = factory.Sequence("Family{}".format)
    given_name = "Alex"
    sex = Patient.Sex.FEMALE
    number = factory.Sequence("N{:05}".format)
    birth_date = factory.LazyAttribute(lambda patient: compute_birth_date(patient.years))

    class Meta:
        model = Patient

    class Params:
        years = 30


class EpisodeFactory(factory.django.DjangoModelFactory):
    patient = factory.SubFactory(PatientFactory)
    clinic = factory.SelfAttribute("patient.clinic")
    kind = Episode.Kind.BLACKOUT
    started_on = factory.LazyFunction(timezone.localdate)
    opened_by = factory.SubFactory(UserFactory)

    class Meta:
        model = Episode
