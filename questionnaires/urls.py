from django.urls import path, re_path

from questionnaires.views import instrument_versions, invitations, links, responses

app_name = "questionnaires"
urlpatterns = [
    # Any path under /answer/ is a token, so a malformed link gets the same response as an unknown one.
    re_path(r"^answer/(?P<token>.*)$", links.answer_by_link, name="answer"),
    path("answered/", links.show_confirmation, name="answered"),
    *(
        path(
            f"blackouts/<uuid:episode_id>/invite/{respondent}/",
            invitations.create_invitation,
            {"respondent": respondent},
            name=f"invite_{respondent}",
        )
        for respondent in ("patient", "witness")
    ),
    path("invitations/<uuid:invitation_id>/renew/", invitations.renew_invitation, name="renew"),
    path("invitations/<uuid:invitation_id>/revoke/", invitations.revoke_invitation, name="revoke"),
    path("responses/<uuid:response_id>/", responses.show_response, name="response"),
    path("responses/<uuid:response_id>/correct/", responses.start_correction, name="correct"),
    path("responses/<uuid:response_id>/choose/", responses.choose_response, name="choose"),
    path("responses/<uuid:response_id>/in-error/", responses.withdraw_response, name="in_error"),
    re_path(
        r"^blank-forms/(?P<respondent>clinician|patient|witness)/$", responses.show_blank_form, name="blank"
    ),
    path("settings/questionnaires/", instrument_versions.list_instrument_versions, name="wordings"),
    path(
        "settings/questionnaires/<slug:part>.json", instrument_versions.download_instrument, name="download"
    ),
    path(
        "settings/questionnaires/<slug:part>/restore/", instrument_versions.restore_instrument, name="restore"
    ),
]
