"""An input file, as a name and bytes."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class SourceFile:
    """`name` may start with directories, separated by "/". It is a label, never a path to open.

    `encoding` is the codec that a person stated for `data`. It applies only to text that is not Unicode.
    `trial_keys` are the keys under which its trials are already stored, if they differ from computed ones.
    """

    name: str
    data: bytes = field(repr=False)
    encoding: str = ""
    trial_keys: tuple[str, ...] = ()
