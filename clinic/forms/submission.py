from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import ValidationError
from django.forms import BaseForm

from clinic.forms.revisions import RevisionFormMixin
from clinic.revisions import EditConflictError


@contextmanager
def capture_form_errors(form: BaseForm) -> Iterator[None]:
    """Catch a `ValidationError` and add it to `form`, on the field that it names if visible."""
    try:
        yield
    except ValidationError as error:
        if isinstance(error, EditConflictError) and isinstance(form, RevisionFormMixin):
            form.show_conflict(error)
            return
        for name, messages in error.update_error_dict({}).items():
            is_visible = name in form.fields and name != "revision"
            form.add_error(name if is_visible else None, ValidationError(messages))
