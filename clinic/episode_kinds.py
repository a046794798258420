"""The registry of episode kinds. Higher layers register them, so this app names no pathway's rules."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from clinic.models.episodes import Diagnosis


class EpisodeKind:
    """What the patient record and the questionnaires need to know of a pathway. See `analysis.pathways`."""

    key: str
    label: str
    # The specific outcomes. Every kind also has mixed, other and uncertain.
    diagnoses: tuple[Diagnosis, ...]
    # Whether `Episode.started_on` is the date of an event, which no diagnosis can precede.
    starts_with_event = False
    # Included on the patient's page, with `episode`.
    summary_template = "results/episode_summary.html"
    # The instrument parts that each respondent answers. A kind with none has no questionnaires.
    instrument_parts: Mapping[str, tuple[Any, ...]] = {}
    # The URL names of an episode's list of forms and of one form, for a kind with questionnaires.
    forms_url_name: str
    form_url_name: str


EPISODE_KINDS: dict[str, EpisodeKind] = {}


def get_episode_kind_choices() -> list[tuple[str, str]]:
    return [(key, kind.label) for key, kind in EPISODE_KINDS.items()]
