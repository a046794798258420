from django.urls import path

from clinic.views import tokens

app_name = "tokens"
urlpatterns = [
    path("accounts/tokens/", tokens.list_own_tokens, name="own"),
    path("accounts/tokens/new/", tokens.create_token, name="new"),
    path("accounts/tokens/<uuid:token_id>/revoke/", tokens.revoke_api_token, name="revoke"),
    path("settings/tokens/", tokens.list_clinic_tokens, name="clinic"),
]
