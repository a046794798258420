"""A clinic's base rates and safety advice."""

from collections.abc import Mapping
from datetime import datetime
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from analysis.blackouts import CAUSES, normalise_base_rates
from analysis.blackouts.driving import DEFAULT_DRIVING_RULES, DrivingRules
from analysis.errors import InputError
from analysis.models.blackouts import BlackoutSettings
from clinic.models import Membership
from clinic.permissions import Action, check_member_can
from clinic.revisions import check_revision
from clinic.services.audit import Verb, audit
from clinic.services.locks import lock_clinic


def get_blackout_settings(clinic_id: UUID, at: datetime | None = None) -> BlackoutSettings:
    earlier = BlackoutSettings.objects.filter(clinic_id=clinic_id, created_at__lte=at or timezone.now())
    return earlier.order_by("created_at").last() or BlackoutSettings(clinic_id=clinic_id)


def flatten_settings(settings: BlackoutSettings) -> dict[str, object]:
    """Return the values of the settings page by field name."""
    values: dict[str, object] = {
        "specialist_advice": settings.specialist_advice,
        "faint_advice": settings.faint_advice,
        "confirms_driving": settings.driving_rules is not None,
        **(settings.base_rates or dict.fromkeys(CAUSES)),
    }
    for event, periods in (settings.driving_rules or DEFAULT_DRIVING_RULES).items():
        values |= {f"{event}_{licence}": period for licence, period in periods.items()}
    return values


@transaction.atomic
def update_blackout_settings(
    member: Membership,
    *,
    base_rates: Mapping[str, float] | None,
    specialist_advice: str,
    faint_advice: str,
    driving_rules: DrivingRules | None = None,
    revision: str | None = None,
) -> BlackoutSettings:
    """Store new settings for later results. `base_rates` are on any scale, or None for the published ones."""
    check_member_can(member, Action.ADMINISTER)
    lock_clinic(member.clinic_id)
    if base_rates is not None:
        try:
            normalise_base_rates(base_rates)
        except InputError as error:
            raise ValidationError({"base_rates": str(error)}) from error
    settings = BlackoutSettings(
        clinic_id=member.clinic_id,
        base_rates=base_rates,
        specialist_advice=specialist_advice,
        faint_advice=faint_advice,
        driving_rules=driving_rules,
        set_by=member.user,
    )
    check_revision(
        revision, flatten_settings(get_blackout_settings(member.clinic_id)), flatten_settings(settings)
    )
    settings.clean_fields()
    settings.save()
    audit(member, Verb.CHANGE, settings)
    return settings
