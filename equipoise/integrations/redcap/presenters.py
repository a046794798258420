"""Presenters for the REDCap import pages."""

from collections import Counter

from equipoise.integrations.redcap.mapping import ColumnMapping
from equipoise.integrations.redcap.models import RedcapImport


class ColumnPresenter:
    def __init__(self, mapping: ColumnMapping) -> None:
        self.mapping = mapping
        # Each code's cell, row count and answer label. The label is None for an unmapped code.
        self.codes = [
            (cell, count, answer and mapping.get_answer_labels(cell)[answer])
            for cell, count, answer in mapping.codes
        ]

    @property
    def has_unmapped_codes(self) -> bool:
        return any(label is None for *_, label in self.codes)


class MappingPresenter:
    """The non-empty columns of an upload, grouped for the mapping page."""

    def __init__(self, mappings: list[ColumnMapping]) -> None:
        self._columns = [ColumnPresenter(mapping) for mapping in mappings]

    @property
    def unmapped(self) -> list[ColumnPresenter]:
        return [column for column in self._columns if column.has_unmapped_codes]

    @property
    def mapped(self) -> list[ColumnPresenter]:
        return [column for column in self._columns if column.mapping.field and not column.has_unmapped_codes]

    @property
    def unused(self) -> list[ColumnPresenter]:
        return [
            column for column in self._columns if not (column.mapping.field or column.mapping.column.role)
        ]


def format_headline(run: RedcapImport) -> str:
    if run.state != run.State.DONE:
        return ""
    return "{new:,} new, {updated:,} updated, {rejected:,} rejected".format_map(Counter(run.totals))
