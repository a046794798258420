"""Reader errors. Each has `file`, `cause` and `line`."""

from typing import TYPE_CHECKING, Any

from analysis.tables import TableError

if TYPE_CHECKING:
    from analysis.posturography.readers.previews import Preview


class UnreadableFileError(TableError):
    """The file gives no recording."""


class SetAsideError(UnreadableFileError):
    """Nothing is wrong with the file, but it is not a recording of a test that is analysed."""

    explanation = ""

    @classmethod
    def from_explanation(cls, file: str, explanation: str) -> SetAsideError:
        error = cls(file, f"set aside: {explanation}")
        error.explanation = explanation
        return error


class ArchiveError(UnreadableFileError):
    """A ZIP, an upload or an exam is refused as a whole."""


class NeedsProfileError(UnreadableFileError):
    """The file can be read once a `DeviceProfile` gives what is `missing`: columns, rate, units or axes.

    If the encoding is missing, nothing else is known and `preview` is empty.
    """

    def __init__(self, file: str, cause: str, missing: tuple[str, ...], preview: Preview) -> None:
        super().__init__(file, cause)
        self.missing = missing
        self.preview = preview

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.file, self.cause, self.missing, self.preview)


class UnconfirmedRateError(NeedsProfileError):
    """The file has no clock, and the profile's rate was stated for trials of another length."""
