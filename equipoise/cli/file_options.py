"""The arguments of every command that reads force-plate files."""

from annotationlib import Format
from collections.abc import Callable
from functools import partial, wraps
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from analysis.posturography.readers import DeviceProfile

file_option = partial(typer.Option, rich_help_panel="For files that do not say")
# DeviceProfile is not imported until a command runs.
_signature = partial(signature, annotation_format=Format.FORWARDREF)

Paths = Annotated[list[Path], typer.Argument(help="Files, folders or ZIPs.", metavar="PATH…", readable=False)]


def _build_device_profile(
    *,
    rate: Annotated[float | None, file_option(help="Samples a second.")] = None,
    units: Annotated[str | None, file_option(help="Of length: m, cm, mm or in.")] = None,
    axes: Annotated[str | None, file_option(help="Which axis is fore-aft: x-ap or y-ap.")] = None,
    protocol: Annotated[str | None, file_option(help="sot, mctsib or quiet-standing.")] = None,
    columns: Annotated[str | None, file_option(help="By name or number, such as time=1,x=2,y=3.")] = None,
    encoding: Annotated[str | None, file_option(help="Of text that is not Unicode, such as cp1252.")] = None,
) -> DeviceProfile:
    from analysis.posturography.readers import Columns, DeviceProfile

    chosen = columns and Columns.parse(columns).get_chosen()
    settings = {"rate_hz": rate, "units": units, "axes": axes, "protocol": protocol, "columns": chosen}
    return DeviceProfile.from_json({**settings, "encoding": encoding})


def add_profile_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the `profile` parameter of `command` with the options of `_build_device_profile`."""
    options = _signature(_build_device_profile).parameters

    @wraps(command)
    def run(**arguments: Any) -> None:
        command(profile=_build_device_profile(**{name: arguments.pop(name) for name in options}), **arguments)

    parameters = [
        exposed
        for name, original in _signature(command).parameters.items()
        for exposed in (options.values() if name == "profile" else [original])
    ]
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
