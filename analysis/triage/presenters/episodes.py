"""An episode's forms and links, prepared for display."""

from collections.abc import Iterable
from typing import NamedTuple

from clinic.models import Episode
from questionnaires.models import Response
from questionnaires.presenters import Difference, State, find_differences, get_overall_state, get_state


class Step(NamedTuple):
    respondent: str
    label: str
    state: State | None


def build_steps(responses: Iterable[Response]) -> list[Step]:
    responses = list(responses)
    return [Step(value, label, get_overall_state(responses, value)) for value, label in Response.Who.choices]


class EpisodePresenter:
    def __init__(self, episode: Episode) -> None:
        responses = episode.responses.select_related("invitation").prefetch_related("wordings", "authors")
        ordered = responses.order_by("respondent", "created_at")
        self._responses = [
            response for response in ordered if response.is_started or response.is_by_invitation
        ]

    @property
    def steps(self) -> list[Step]:
        return build_steps(self._responses)

    @property
    def active_forms(self) -> list[tuple[Response, State]]:
        return [
            (each, get_state(each)) for each in self._responses if each.status in Response.ACTIVE_STATUSES
        ]

    @property
    def past_forms(self) -> list[tuple[Response, State]]:
        return [
            (each, get_state(each)) for each in self._responses if each.status not in Response.ACTIVE_STATUSES
        ]

    @property
    def has_staff_drafts(self) -> bool:
        return any(each.is_draft and each.changed_at and each.authors.all() for each in self._responses)

    @property
    def comparisons(self) -> list[tuple[list[Response], list[Difference]]]:
        """The submitted accounts of each respondent who has several, with their differences."""
        submitted = [each for each in self._responses if each.status == Response.Status.SUBMITTED]
        comparisons = []
        for respondent in Response.Who.values:
            accounts = [account for account in submitted if account.respondent == respondent]
            if len(accounts) > 1:
                comparisons.append((accounts, find_differences(accounts)))
        return comparisons
