"""Signals for higher layers. Each is sent inside the transaction that made the change."""

from django.dispatch import Signal

# With `member` (None for a link's holder) and `episode`, which is locked.
responses_changed = Signal()

# With `member`, `response` and `answers`, before `responses_changed`. `answers` holds each answer that one
# write to a draft stored, or restated with the same value.
answers_given = Signal()

# With `member` and `response`, before `responses_changed`.
entered_in_error = Signal()

# With `clinic_id`. Each receiver returns the item ids that it needs on the short form.
short_form_items_requested = Signal()
