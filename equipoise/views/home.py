from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import redirect, render

from clinic.permissions import Action, is_permitted
from clinic.time_zones import is_on_utc_unlike_server
from clinic.views.decorators import ClinicRequest, requires


@requires(Action.READ_EVIDENCE)
def show_home(request: ClinicRequest) -> HttpResponse:
    if is_permitted(request.member, Action.CARE):
        return redirect("worklist")
    return redirect("settings" if is_permitted(request.member, Action.ADMINISTER) else "learning:index")


@requires(Action.ADMINISTER)
def show_settings(request: ClinicRequest) -> HttpResponse:
    server_time_zone = settings.TIME_ZONE if is_on_utc_unlike_server(request.member.clinic) else None
    return render(request, "settings.html", {"server_time_zone": server_time_zone})
