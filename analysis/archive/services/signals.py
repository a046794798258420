"""Finding duplicate recordings by signal hash, independently of file name and format."""

import sqlite3
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from uuid import UUID

from analysis.models.exams import ExamTrial
from clinic.models import Patient


@dataclass(frozen=True)
class SignalMatch:
    """An exam that holds `signal`. In a dry run, `exam_id` is None for an exam that is only planned."""

    signal: str
    exam_id: UUID | None
    examined_on: date
    is_same_patient: bool
    is_withdrawn: bool = False
    list_line: int | None = None


class SignalIndex:
    """An index of the clinic's stored signals and of this run's, which are not yet analysed.

    The run's are in a temporary SQLite database on disk, so that memory does not grow with the archive.
    """

    def __init__(self, clinic_id: UUID) -> None:
        self._clinic_id = clinic_id
        self._connection = sqlite3.connect("")
        self._connection.execute(
            "CREATE TABLE seen (signal, line, exam, day, PRIMARY KEY (signal, day)) WITHOUT ROWID"
        )

    def close(self) -> None:
        self._connection.close()

    def add(self, signals: Collection[str], list_line: int, exam_id: UUID | None, day: date) -> None:
        rows = ((signal, list_line, exam_id and exam_id.hex, day.isoformat()) for signal in signals)
        with self._connection:
            self._connection.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?, ?, ?)", rows)

    def find_matches(
        self, signals: Collection[str], list_line: int, patient: Patient | None
    ) -> list[SignalMatch]:
        # The clinic is checked here and not in the query, which must start from the index of signals.
        stored = ExamTrial.objects.filter(signal_hash__in=signals).values_list(
            "clinic_id",
            "signal_hash",
            "in_use",
            "exam",
            "exam__examined_on",
            "exam__withdrawal_reason",
            "exam__episode__patient",
        )
        matches = []
        for clinic_id, signal, in_use, exam_id, day, withdrawal, patient_id in stored:
            is_same = patient is not None and patient_id == patient.pk
            # A signal that was excluded or withdrawn from another patient's record is no longer theirs.
            if clinic_id == self._clinic_id and (is_same or (in_use and not withdrawal)):
                matches.append(SignalMatch(signal, exam_id, day, is_same, bool(withdrawal)))
        for signal in signals:
            query = "SELECT line, exam, day FROM seen WHERE signal = ?"
            for line, exam, iso_date in self._connection.execute(query, [signal]):
                exam_id, day = exam and UUID(exam), date.fromisoformat(iso_date)
                matches.append(SignalMatch(signal, exam_id, day, line == list_line, list_line=line))
        return sorted(matches, key=lambda match: (match.is_withdrawn, not match.list_line))
