"""Presenters for an import's totals and outcomes, shared by its page and the command."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from django.template.defaultfilters import pluralize

from analysis.models.archive import NEEDS_ATTENTION, FileOutcome, Outcome
from clinic.views.pagination import Page

STALE_DRY_RUN_MESSAGE = (
    "Nothing was imported, because the dry run was done again with other settings. Read it first."
)


@dataclass(frozen=True)
class OutcomeCount:
    outcome: str
    label: str
    file_count: int
    needs_attention: bool


@dataclass(frozen=True)
class PatientMatch:
    """A patient of the list, and the code by which files were matched to them."""

    patient_name: str
    hospital_number: str
    file_code: str

    def __str__(self) -> str:
        return f"{self.patient_name or 'No name'} (number {self.hospital_number}), code {self.file_code}"


def count_matched_files(rows: Iterable[FileOutcome]) -> Counter[PatientMatch]:
    return Counter(PatientMatch(row.patient_name, row.number, row.file_code) for row in rows if row.file_code)


@dataclass(frozen=True)
class TotalsPresenter:
    totals: Mapping[str, int]
    is_dry_run: bool

    @property
    def headline(self) -> str:
        exams, patients = self.totals.get("exams", 0), self.totals.get("patients", 0)
        imported, registered = ("Would import", "register") if self.is_dry_run else ("Imported", "registered")
        text = f"{imported} {exams:,} exam{pluralize(exams)}"
        text += f" and {registered} {patients:,} patient{pluralize(patients)}." if patients else "."
        if files := self.problem_file_count:
            text += f" {files:,} file{pluralize(files, ' needs,s need')} attention."
        if failures := self.totals.get("not_analysed"):
            text += f" The analysis of {failures:,} exam{pluralize(failures)} did not finish."
        return text

    @property
    def outcome_counts(self) -> list[OutcomeCount]:
        counts = []
        for outcome in Outcome.values:
            if file_count := self.totals.get(outcome):
                counts.append(
                    OutcomeCount(outcome, self.get_label(outcome), file_count, outcome in NEEDS_ATTENTION)
                )
        return counts

    @property
    def problem_file_count(self) -> int:
        return sum(self.totals.get(outcome, 0) for outcome in NEEDS_ATTENTION)

    def get_label(self, outcome: str) -> str:
        return "To import" if self.is_dry_run and outcome == Outcome.IMPORTED else str(Outcome(outcome).label)


@dataclass(frozen=True)
class OutcomesPresenter(TotalsPresenter):
    """The totals, with one page of the file outcomes that match `outcome_filter`."""

    page: Page
    outcome_filter: str

    @property
    def labelled_rows(self) -> list[tuple[FileOutcome, str]]:
        return [(row, self.get_label(row.outcome)) for row in self.page.rows]
