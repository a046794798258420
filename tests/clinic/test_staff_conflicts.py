"""An administrator's page that was opened before a colleague's change does not undo that change."""

from django.urls import reverse

from clinic.models import Clinic, Membership, User


def submit_stale_page(client, url, apply_concurrent_change, fields):
    revision = client.get(url).context["form"]["revision"].value()
    apply_concurrent_change()
    response = client.post(url, fields | {"revision": revision})
    assert response.status_code == 200
    return [conflict.label for conflict in response.context["form"].conflicts]


def test_stale_clinic_page_does_not_revert_the_time_zone(administrator, client_for):
    conflicts = submit_stale_page(
        client_for(administrator),
        reverse("access:clinic"),
        lambda: Clinic.objects.update(time_zone="Asia/Tokyo"),
        {"name": "Renamed", "time_zone": "UTC"},
    )
    assert (conflicts, Clinic.objects.get().time_zone) == (["Time zone"], "Asia/Tokyo")


def test_stale_membership_page_does_not_reactivate_a_user(administrator, clinician, client_for):
    membership = Membership.objects.filter(pk=clinician.pk)
    conflicts = submit_stale_page(
        client_for(administrator),
        clinician.get_absolute_url(),
        lambda: membership.update(is_active=False),
        {"roles": ["clinician", "researcher"], "is_active": "on"},
    )
    assert (conflicts, membership.get().is_active) == (["Active"], False)


def test_stale_details_page_does_not_revert_a_name(administrator, clinician, client_for):
    user = User.objects.filter(pk=clinician.user_id)
    conflicts = submit_stale_page(
        client_for(administrator),
        reverse("access:user_details", args=[clinician.pk]),
        lambda: user.update(last_name="Corrected"),
        {"first_name": "New", "last_name": "Stale"},
    )
    assert (conflicts, user.get().last_name) == (["Family name"], "Corrected")
