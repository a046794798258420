import re
from datetime import date

from django import forms


class TypedDateField(forms.DateField):
    """Accept day-first and ISO dates, and named months. A two-digit year is ambiguous and is rejected."""

    input_formats = [
        *("%Y-%m-%d", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"),
        *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d %Y", "%B %d %Y"),
    ]
    default_error_messages = {"invalid": "Enter the day, month and four-digit year, such as 27/03/1984."}

    def to_python(self, value: str | date | None) -> date | None:
        if isinstance(value, str):
            # strptime reads neither the suffix of 27th, nor a comma, nor the t of Sept.
            value = re.sub(r"(?i)(?<=\d)(st|nd|rd|th)\b|,(?= )|(?<=sep)t\b", "", value)
        return super().to_python(value)
