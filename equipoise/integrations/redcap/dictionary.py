"""Writing and reading REDCap data dictionaries."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import TypedDict

from analysis.spreadsheet import CSV_ENCODING, format_csv
from analysis.tables import get_column, read_table
from equipoise.integrations.redcap.fields import Field

# The heading of each column in a download, and its name in REDCap's API.
COLUMNS = {
    "Variable / Field Name": "field_name",
    "Form Name": "form_name",
    "Section Header": "section_header",
    "Field Type": "field_type",
    "Field Label": "field_label",
    "Choices, Calculations, OR Slider Labels": "select_choices_or_calculations",
    "Field Note": "field_note",
    "Text Validation Type OR Show Slider Number": "text_validation_type_or_show_slider_number",
    "Text Validation Min": "text_validation_min",
    "Text Validation Max": "text_validation_max",
    "Identifier?": "identifier",
    "Branching Logic (Show field only if...)": "branching_logic",
    "Required Field?": "required_field",
    "Custom Alignment": "custom_alignment",
    "Question Number (surveys only)": "question_number",
    "Matrix Group Name": "matrix_group_name",
    "Matrix Ranking?": "matrix_ranking",
    "Field Annotation": "field_annotation",
}
_HEADINGS = {name: heading for heading, name in COLUMNS.items()}
_VALIDATION = {"date": "date_dmy", "number": "number"}
_IMPLIED_CHOICES = {"yesno": "1, Yes | 0, No", "truefalse": "1, True | 0, False"}
_LABEL_ESCAPES = str.maketrans("[]|\n", "()/ ")


class Variable(TypedDict):
    name: str
    form: str
    label: str
    choices: dict[str, str]
    can_be_hidden: bool


def write_dictionary(fields: Iterable[Field]) -> bytes:
    rows = ([row.get(name) for name in _HEADINGS] for row in _iter_rows(fields))
    return format_csv(list(COLUMNS), rows).encode(CSV_ENCODING)


def _escape_label(text: str) -> str:
    """Escape `text`: REDCap interprets HTML, [name] as a field reference and | as a choice separator."""
    return html.escape(text, quote=False).translate(_LABEL_ESCAPES)


def _iter_rows(fields: Iterable[Field]) -> Iterator[dict[str, object]]:
    """Yield a row per field. Choice codes are words, so that another project's 1 and 2 never match them."""
    previous_section = None
    for field in fields:
        is_new_section = previous_section != (field.form, field.section)
        row: dict[str, object] = {
            "field_name": field.name,
            "form_name": f"equipoise_{field.form}",
            "section_header": _escape_label(field.section) if is_new_section else "",
            "field_type": "radio" if field.kind == "code" else "text",
            "field_label": _escape_label(field.label),
            "field_note": _escape_label(field.note),
            "text_validation_type_or_show_slider_number": _VALIDATION.get(field.kind),
            "identifier": "y" if field.is_identifier else "",
            "required_field": "y" if field.is_required else "",
        }
        if field.kind == "code":
            choices = (f"{code}, {_escape_label(label)}" for code, label in field.choices.items())
            row["select_choices_or_calculations"] = " | ".join(choices)
        if field.item:
            row |= {"text_validation_min": field.item.minimum, "text_validation_max": field.item.maximum}
        previous_section = (field.form, field.section)
        yield row


def _strip_html(label: str) -> str:
    return html.unescape(re.sub(r"<[^<>]*>", "", label)).strip()


def read_dictionary(name: str, data: bytes, encoding: str = "") -> list[Variable]:
    table = read_table(name, data, encoding)
    required_columns = (
        "field_name form_name field_type field_label select_choices_or_calculations branching_logic"
    )
    columns = [get_column(table, _HEADINGS[column], column) for column in required_columns.split()]
    variables = []
    for variable, form, kind, label, choices_text, logic in zip(*columns, strict=True):
        is_coded = kind.lower() in ("radio", "dropdown", "checkbox")
        choices = choices_text if is_coded else _IMPLIED_CHOICES.get(kind.lower(), "")
        pairs = [choice.split(",", 1) for choice in choices.split("|") if "," in choice]
        variables.append(
            Variable(
                name=variable.lower(),
                form=form.lower(),
                label=_strip_html(label),
                choices={code.strip().lower(): _strip_html(text) for code, text in pairs},
                can_be_hidden=bool(logic),
            )
        )
    return variables
