"""The events of a patient's record, newest first."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from clinic.models import Episode, Patient


@dataclass(frozen=True)
class Entry:
    at: datetime
    text: str
    detail: str = ""
    url: str = ""


def build_timeline(patient: Patient, episodes: list[Episode]) -> list[Entry]:
    entries = [entry for episode in episodes for entry in _iter_episode_entries(episode)]
    entries.append(Entry(patient.created_at, "Registered"))
    return sorted(entries, key=lambda entry: entry.at, reverse=True)


def _iter_episode_entries(episode: Episode) -> Iterator[Entry]:
    yield Entry(episode.created_at, f"{episode.get_kind_display()} episode opened", str(episode.opened_by))
    for result in episode.assessments.all():
        status = "" if result.is_current else result.get_status_display()
        yield Entry(result.created_at, str(result), status, result.get_absolute_url())
        for review in result.reviews.all():
            yield Entry(review.created_at, "Result reviewed", str(review), result.get_absolute_url())
    for confirmed in episode.diagnoses.all():
        detail = str(confirmed.recorded_by) + ("" if confirmed.is_current else ", since replaced")
        yield Entry(confirmed.created_at, f"Diagnosis: {confirmed}", detail)
