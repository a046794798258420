"""The error that the science packages raise for invalid input."""


class InputError(ValueError):
    """Invalid input. The message names its location and cause, and is shown to the user unchanged."""
