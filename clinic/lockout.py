"""Account lockout. Failures are counted in the database, which all processes share."""

from collections.abc import Iterable, Mapping

from axes.models import AccessAttempt
from django.conf import settings
from django.db.models import Sum
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from clinic.models import User


def _hash_username(username: str) -> str:
    # Users sometimes type a password into the username field, so only a hash is stored.
    return salted_hmac("lockout", username.lower(), algorithm="sha256").hexdigest()


def get_attempt_key(request: HttpRequest, credentials: Mapping[str, str] | None) -> str:
    return _hash_username((credentials or {}).get("username") or "")


def filter_locked_users(users: Iterable[User]) -> set[User]:
    by_key: dict[str | None, User] = {_hash_username(user.username): user for user in users}
    recent = AccessAttempt.objects.filter(
        username__in=by_key, attempt_time__gte=timezone.now() - settings.AXES_COOLOFF_TIME
    )
    totals = recent.values("username").annotate(failures=Sum("failures_since_start"))
    return {by_key[row["username"]] for row in totals if row["failures"] >= settings.AXES_FAILURE_LIMIT}


def clear_failures(user: User) -> None:
    AccessAttempt.objects.filter(username=_hash_username(user.username)).delete()
