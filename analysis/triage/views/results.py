from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render

from analysis.blackouts.features import BLACKOUT_TEST
from analysis.results.presenters import build_result_context
from analysis.results.views import get_audited_assessment
from analysis.triage.presenters.letters import LetterPresenter
from clinic.permissions import Action
from clinic.views.decorators import ClinicRequest, requires
from questionnaires.presenters import TranscriptPresenter


@requires(Action.CARE)
def result(request: ClinicRequest, assessment_id: UUID) -> HttpResponse:
    assessment = get_audited_assessment(request, assessment_id, "result", test=BLACKOUT_TEST.key)
    letter = LetterPresenter(assessment)
    accounts = assessment.responses.prefetch_related("wordings", "authors").order_by("respondent")
    context = build_result_context(assessment) | {
        "letter": letter,
        "result": letter.result,
        "progress": letter.progress,
        "accounts": [TranscriptPresenter(account) for account in accounts],
    }
    return render(request, "triage/result.html", context)


@requires(Action.CARE)
def letter(request: ClinicRequest, assessment_id: UUID) -> HttpResponse:
    assessment = get_audited_assessment(request, assessment_id, "letter", test=BLACKOUT_TEST.key)
    context = {"assessment": assessment, "patient": assessment.episode.patient}
    return render(request, "triage/letter.html", context | {"letter": LetterPresenter(assessment)})
