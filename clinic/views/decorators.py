"""The permission decorator and the clinic-scoped lookup for staff views."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404

from clinic.models import Membership
from clinic.permissions import Action, check_member_can
from clinic.services.locks import PatientRemovedError
from clinic.services.matching import is_record_removed

View = Callable[..., HttpResponseBase]


class ClinicRequest(HttpRequest):
    member: Membership


def requires(action: Action) -> Callable[[View], View]:
    def decorator(view: View) -> View:
        @wraps(view)
        def wrapper(request: ClinicRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if request.member is None:
                raise PermissionDenied
            check_member_can(request.member, action)
            return view(request, *args, **kwargs)

        return wrapper

    return decorator


def get_clinic_object_or_404[Record: Model](
    request: ClinicRequest, source: type[Record] | QuerySet[Record], pk: UUID
) -> Record:
    """Raise `PatientRemovedError`, not `Http404`, for a POST whose `pk` is a merged or erased patient's."""
    try:
        return get_object_or_404(source, clinic_id=request.member.clinic_id, pk=pk)
    except Http404 as error:
        if request.method == "POST" and is_record_removed(request.member.clinic_id, pk):
            raise PatientRemovedError from error
        raise
