"""Resolution of the membership that a database command acts as, and that the audit log records."""

from typing import TYPE_CHECKING, Annotated

import typer

from analysis.errors import InputError

if TYPE_CHECKING:
    from clinic.models import Membership
    from clinic.permissions import Action

MAX_LISTED_CHOICES = 10

UserOption = Annotated[
    str | None, typer.Option(help="The username to act as. Needed if more than one user may do this.")
]
ClinicOption = Annotated[
    str | None, typer.Option(help="The clinic's name or id. Needed if there is more than one.")
]


def resolve_member(action: Action, user: str | None, clinic: str | None) -> Membership:
    """Return the one membership that matches `user` and `clinic` and may do `action`.

    Call `open_install` first. The clinic's time zone is activated.
    """
    from clinic.models import Clinic, Membership
    from clinic.permissions import GRANTS, is_permitted
    from clinic.time_zones import activate_time_zone

    clinics = list(Clinic.objects.order_by("name"))
    if not clinics:
        raise InputError(
            "There is no clinic yet. Set one up with `equipoise serve`, or check EQUIPOISE_DATA_DIR."
        )
    selected = [c for c in clinics if clinic is None or clinic.casefold() in (c.name.casefold(), str(c.pk))]
    if not selected:
        raise InputError(
            f"No clinic is called “{clinic}”. Give --clinic: {_format_choices([c.name for c in clinics])}."
        )

    members = Membership.objects.filter(clinic__in=selected, user__is_active=True).select_related(
        "user", "clinic"
    )
    permitted = [member for member in members if is_permitted(member, action)]
    matching = [m for m in permitted if user is None or m.user.username.casefold() == user.casefold()]
    if len(matching) == 1:
        activate_time_zone(matching[0].clinic)
        return matching[0]
    if len(matching_clinics := {member.clinic for member in matching}) > 1:
        names = [candidate.name for candidate in matching_clinics]
        ids = [f"{candidate.pk} ({candidate.name})" for candidate in matching_clinics]
        raise InputError(
            f"Give --clinic: {_format_choices(names if len(set(names)) == len(names) else ids)}."
        )
    role = " or ".join(sorted(GRANTS[action]))
    if not permitted:
        raise InputError(f"This needs a user with the {role} role. An administrator can add one in Settings.")
    error_prefix = "" if matching else f"“{user}” is not an active {role} here. "
    raise InputError(
        f"{error_prefix}Give --user: {_format_choices([member.user.username for member in permitted])}."
    )


def _format_choices(names: list[str]) -> str:
    names = sorted(set(names))
    return ", ".join(names[:MAX_LISTED_CHOICES]) + (" and more" if len(names) > MAX_LISTED_CHOICES else "")
