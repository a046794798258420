"""Blackout episodes, built through the services."""

from analysis.triage.services.episodes import open_blackout
from questionnaires.instruments import RESPONDENTS, load_default_instruments
from questionnaires.services.responses import record_accounts
from tests.analysis.blackouts.cases import CALGARY_NO, CLEAR, FAINT, answer_yes

CONVULSION = (
    CLEAR
    | CALGARY_NO
    | answer_yes("tongue_cut tongue_bitten_side confused_after head_turning limb_jerking over_20_jerks")
    | {"duration": "up_to_7_minutes"}
)
FUNCTIONAL = (
    CLEAR
    | CALGARY_NO
    | answer_yes("emotional_stress unresponsive eyes_closed waxing_waning intense_fear feeling_unreal")
    | {"duration": "over_7_minutes"}
)


def group_by_respondent(answers):
    accounts = {
        respondent: {
            item: answer
            for item, answer in answers.items()
            if item in load_default_instruments().get_items_for(respondent)
        }
        for respondent in RESPONDENTS
    }
    return {respondent: account for respondent, account in accounts.items() if account}


def assess_blackout(clinician, patient, answers=FAINT, **episode_details):
    """The result of a new episode with these answers, each filed under whoever gives it."""
    episode = open_blackout(clinician, patient, **episode_details)
    record_accounts(clinician, episode, group_by_respondent(answers))
    return episode.assessments.get(status="current")
