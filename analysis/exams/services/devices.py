"""Naming and comparing the devices that recorded exams."""

from collections.abc import Iterable

from analysis.exams.stored_types import ProfileCopies, list_included_trials
from analysis.models import Assessment
from analysis.posturography.protocols import PROTOCOLS
from analysis.posturography.readers import layouts
from analysis.posturography.readers.profiles import ProfileSettings
from analysis.posturography.results import TrialResult


def get_device_name(trials: Iterable[TrialResult], profiles: ProfileCopies) -> str:
    """Name the device from `profiles`, or else from `trials`. A profile without a signature names none."""
    if named := [profile["name"] for profile in profiles.values() if "signature" in profile["settings"]]:
        return ", ".join(sorted(named))
    return "; ".join(sorted(set(map(_describe_device, trials))))


def is_same_device(first: Assessment, second: Assessment) -> bool:
    """Compare the layouts and device families of two results, ignoring the names of their profiles."""
    if not (first.result.get("trials") and second.result.get("trials")):
        return bool(first.result["device"] == second.result["device"])
    if _get_layouts(first) != _get_layouts(second):
        return False
    # Tables of no known layout differ only in their columns, which a saved profile's signature describes.
    signatures = [_get_signatures(first), _get_signatures(second)]
    is_unknown_layout = any(layout == layouts.ANY_TABLE.name for layout, _ in _get_layouts(first))
    return not (is_unknown_layout and all(signatures) and signatures[0].isdisjoint(signatures[1]))


def _get_layouts(assessment: Assessment) -> set[tuple[str, str]]:
    trials = list_included_trials(assessment.result) or assessment.result["trials"]
    return {(trial["layout"], trial["device_family"]) for trial in trials}


def _get_signatures(assessment: Assessment) -> set[str]:
    settings = [profile["settings"] for profile in assessment.inputs["profiles"].values()]
    return {each["signature"] for each in settings if "signature" in each}


def _describe_device(trial: TrialResult) -> str:
    title = layouts.TITLES.get(trial.layout, trial.layout.upper())
    # The long CSV format can hold any device's recordings, and may name it.
    is_named = trial.layout == layouts.LONG_CSV.name and trial.device_family != layouts.LONG_CSV.device_family
    return f"{title} ({trial.device_family})" if is_named else title[0].upper() + title[1:]


def describe_profile(settings: ProfileSettings) -> str:
    parts = [
        *(f"{role} from column {name}" for role, name in sorted(settings.get("columns", {}).items())),
        f"{settings['rate_hz']:g} Hz" if "rate_hz" in settings else "",
        f"lengths in {settings['units']}" if "units" in settings else "",
        f"{settings['axes'][0]} is fore-aft" if "axes" in settings else "",
        PROTOCOLS[settings["protocol"]].label if "protocol" in settings else "",
        f"encoding {settings['encoding']}" if "encoding" in settings else "",
    ]
    return "; ".join(filter(None, parts))
