from uuid import UUID

from django.http import JsonResponse
from django.utils.http import content_disposition_header

from clinic.models import Patient
from clinic.permissions import Action
from clinic.views.decorators import ClinicRequest, get_clinic_object_or_404, requires
from equipoise.integrations.fhir.bundle import export_bundle

MEDIA_TYPE = "application/fhir+json"


@requires(Action.CARE)
def bundle(request: ClinicRequest, patient_id: UUID) -> JsonResponse:
    patient = get_clinic_object_or_404(request, Patient, patient_id)
    disposition = content_disposition_header(as_attachment=True, filename=f"fhir-{patient.pk}.json")
    return JsonResponse(
        export_bundle(request.member, patient),
        content_type=MEDIA_TYPE,
        headers={"Content-Disposition": disposition},
    )
