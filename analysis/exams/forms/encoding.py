"""The `encoding` field of every page that reads a table."""

from typing import Any

from django import forms

from analysis.tables.encodings import ENCODINGS


class EncodingField(forms.ChoiceField):
    """A choice of codec name, where "" means Unicode."""

    def __init__(self, **options: Any) -> None:
        defaults: dict[str, Any] = {
            "label": "Encoding",
            "help_text": "Change it only for a text file that is not Unicode.",
            "required": False,
        }
        super().__init__(choices=[("", "Unicode"), *ENCODINGS.items()], **defaults | options)
