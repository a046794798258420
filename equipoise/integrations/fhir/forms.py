"""Questionnaire and QuestionnaireResponse."""

from equipoise.integrations.fhir.elements import Element, build_coding, build_reference, derive_id, to_urn
from questionnaires.instruments import Answer, Instrument, Item, Section
from questionnaires.models import Response

OWN_WORDS = {"linkId": "form.own-words", "text": "In their own words"}
_STATUSES = {
    Response.Status.DRAFT: "in-progress",
    Response.Status.SUBMITTED: "completed",
    Response.Status.SUPERSEDED: "entered-in-error",
    Response.Status.IN_ERROR: "entered-in-error",
}
_STRUCTURES = "http://hl7.org/fhir/StructureDefinition"


def derive_questionnaire_id(response: Response) -> str:
    return derive_id(response.clinic_id, " ".join(instrument.key for instrument in response.instruments))


def _list_sections(response: Response) -> list[tuple[Element, Section]]:
    return [
        (_build_group(each, section), section) for each in response.instruments for section in each.sections
    ]


def _build_group(instrument: Instrument, section: Section) -> Element:
    # Sections may share an id across parts, or with an item. No item's id has a full stop.
    return {"linkId": f"{instrument.part}.{section.id}", "text": section.title}


def build_questionnaire(response: Response) -> Element:
    """Return the full form in the wording of `response`."""
    groups = [
        {**group, "type": "group", "item": [_build_question(item, response) for item in section.items]}
        for group, section in _list_sections(response)
    ]
    return {
        "resourceType": "Questionnaire",
        "id": derive_questionnaire_id(response),
        "url": to_urn(derive_questionnaire_id(response)),
        "version": ", ".join(instrument.key for instrument in response.instruments),
        "title": response.get_respondent_display(),
        "status": "active",
        "subjectType": ["Patient"],
        "description": " ".join(instrument.provenance for instrument in response.instruments),
        "item": [*groups, {**OWN_WORDS, "type": "text"}],
    }


def _build_question(item: Item, response: Response) -> Element:
    question = {"linkId": item.id, "text": item.text}
    if item.type == "number":
        unit = {"url": f"{_STRUCTURES}/questionnaire-unit", "valueCoding": {"display": item.unit}}
        return {**question, "type": "decimal", "extension": [unit] if item.unit else []}
    return {
        **question,
        "type": "choice",
        "answerOption": [_build_answer(item, word, response) for word in item.accepted],
    }


def _build_answer(item: Item, answer: Answer, response: Response) -> Element:
    if not isinstance(answer, str):
        return {"valueDecimal": answer}
    if item.type == "number":
        return {"extension": [{"url": f"{_STRUCTURES}/data-absent-reason", "valueCode": "asked-unknown"}]}
    return {"valueCoding": build_coding("answer", answer, item.describe(answer, witness=response.is_witness))}


def build_questionnaire_response(response: Response) -> Element:
    """Return the answered items. "Don't know" is an answer of its own, and an unasked item is omitted."""
    groups = [
        {**group, "item": answered}
        for group, section in _list_sections(response)
        if (
            answered := [
                _build_answered_item(item, response) for item in section.items if item.id in response.answers
            ]
        )
    ]
    if response.own_words.strip():
        groups.append({**OWN_WORDS, "answer": [{"valueString": response.own_words}]})
    status = _STATUSES[Response.Status(response.status)]
    status_tag = response.choice if response.status == Response.Status.SUBMITTED else response.status
    authored = response.submitted_at or response.changed_at or response.created_at
    return {
        "resourceType": "QuestionnaireResponse",
        "id": str(response.pk),
        "meta": {"tag": [build_coding("standing", status_tag)]},
        "questionnaire": to_urn(derive_questionnaire_id(response)),
        "status": "amended" if status == "completed" and response.supersedes_id else status,
        "subject": build_reference(response.episode.patient_id),
        "authored": authored.isoformat(),
        "source": _build_source(response),
        "item": groups,
    }


def _build_answered_item(item: Item, response: Response) -> Element:
    return {
        "linkId": item.id,
        "text": item.text,
        "answer": [_build_answer(item, response.answers[item.id], response)],
    }


def _build_source(response: Response) -> Element:
    if response.respondent == Response.Who.PATIENT:
        return build_reference(response.episode.patient_id)
    return {
        "display": (response.get_witness_source_display() or "A witness")
        if response.is_witness
        else "A clinician"
    }
