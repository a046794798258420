"""Clinics, users and memberships."""

import uuid

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.db.models.functions import Lower
from django.urls import reverse


class User(AbstractUser):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    # The user's `OIDC_CLAIM` value at the OpenID Connect provider, in lower case.
    single_sign_on_name = models.CharField(max_length=254, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(Lower("username"), name="one_user_per_username_in_any_case"),
            models.UniqueConstraint(
                fields=["single_sign_on_name"],
                condition=~models.Q(single_sign_on_name=""),
                name="one_user_per_single_sign_on_name",
            ),
        ]

    def __str__(self) -> str:
        return self.get_full_name() or self.username


class Clinic(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    name = models.CharField(max_length=120)
    is_simulated = models.BooleanField(default=False, editable=False)
    requires_second_factor = models.BooleanField(default=False)
    # An IANA name, or blank for the server's zone. Read it through `clinic.time_zones`.
    time_zone = models.CharField(max_length=64, blank=True)

    def __str__(self) -> str:
        return self.name


class Role(models.TextChoices):
    CLINICIAN = "clinician"
    RESEARCHER = "researcher"
    APPROVER = "approver"
    ADMINISTRATOR = "administrator"


class Membership(models.Model):
    """A user's roles in one clinic. Services take a membership, which scopes them to its clinic."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    clinic = models.ForeignKey(Clinic, models.PROTECT, related_name="memberships")
    roles = models.JSONField(default=list)
    is_active = models.BooleanField(default=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "clinic"], name="one_membership_per_clinic")]

    def __str__(self) -> str:
        return f"{self.user} at {self.clinic}"

    def get_absolute_url(self) -> str:
        return reverse("access:user", args=[self.pk])
