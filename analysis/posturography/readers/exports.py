"""The reader for all text and Excel layouts."""

import re
from collections.abc import Container
from functools import cached_property

import numpy as np

from analysis.posturography.readers import layouts, plates, previews
from analysis.posturography.readers.errors import NeedsProfileError, UnconfirmedRateError, UnreadableFileError
from analysis.posturography.readers.plates import Channels
from analysis.posturography.readers.preambles import read_preamble
from analysis.posturography.readers.profiles import Axes, Columns, DeviceProfile, LengthUnit
from analysis.posturography.readers.sampling_rate import convert_counter_to_times, resolve_sampling_rate
from analysis.posturography.readers.trials import LABEL_ROLES, infer_sot_protocol, split_trials
from analysis.posturography.recording import Recording, Signal
from analysis.tables.errors import quote_cell
from analysis.tables.records import to_column_key
from analysis.tables.samples import count_decimal_places
from analysis.tables.sheets import SPACES, TRUNCATED_MESSAGE
from analysis.tables.signals import SignalTable

type PlateColumns = dict[str, list[int]]

_MAX_STANCE_WIDTH_M = 0.5
# Assumed. Clothes and a harness change the load by less, and a wrong unit or a doubled channel by more.
_BODY_WEIGHT_RATIOS = (0.8, 1.25)
_LOADED_PLATE_N = 50
# Assumed. Trials that are stopped by hand vary by less, and the usual sampling rates differ by more.
_SAMPLE_COUNT_TOLERANCE = 0.05
_MAX_COLUMNS_LISTED = 40
_POSITION_NAME = re.compile(r"co[pf]|sway|cent(er|re)", re.I)
_POSITION_ROLES = ("ml", "ap", "x", "y", "mx", "my", "cog_ml", "cog_ap")
_QUESTIONS = {
    "columns": "which columns hold the centre of pressure",
    "rate": "its sampling rate",
    "units": "its units of length (m, cm, mm or in)",
    "axes": "which of its axes is fore-aft",
}


def format_axes_note(axes: Axes) -> str:
    return f"The file does not say which way the patient faced; {axes[0]} was taken as fore-aft."


class Export:
    """A table with its detected layout and the profile that supplies missing settings."""

    def __init__(self, table: SignalTable, profile: DeviceProfile) -> None:
        self.table = table
        self.file = table.sheet.name
        self.layout = layouts.detect_layout(table)
        self.preamble = read_preamble(table.preamble, spaced=table.sheet.separator == SPACES)
        self.profile = profile
        self.notes: list[str] = []
        self._uses_profile_rate = False
        self._is_axes_assumed = False

    def read_recordings(self) -> list[Recording]:
        self._reject_truncated_neurocom_trial()
        channels = self._read_channels()
        trials = split_trials(self.table, self._plates[0], channels.get("time"))
        if self.layout is layouts.LONG_CSV and not self.profile.protocol:
            trials = infer_sot_protocol(trials)
        timings = [self._resolve_timing(channels, trial.rows) for trial in trials]
        units, axes = self._resolve_units(channels), self._resolve_axes()
        unknown = {"rate": not all(rate for rate, _ in timings), "units": not units, "axes": not axes}
        if not units or not axes or unknown["rate"]:
            raise self._build_needs_profile_error(
                *(name for name, is_unknown in unknown.items() if is_unknown)
            )
        signals = self._convert_signals(channels, units, axes)
        is_unit_declared = self._is_unit_declared(channels)
        return [
            Recording(
                file=self.file,
                layout=self.layout.name,
                device_family=trial.device or self.layout.device_family,
                rate_hz=float(rate or 0),
                ml=signals["ml"][trial.rows],
                ap=signals["ap"][trial.rows],
                time_s=time_s,
                load_n=_slice_if_recorded(signals.get("load_n"), trial.rows),
                shear_n=_slice_if_recorded(signals.get("shear_n"), trial.rows),
                cog_ml=_slice_if_recorded(signals.get("cog_ml"), trial.rows),
                cog_ap=_slice_if_recorded(signals.get("cog_ap"), trial.rows),
                protocol=trial.protocol,
                condition=trial.condition,
                trial=trial.number,
                notes=tuple(self.notes),
                source_unit=units.value,
                is_unit_declared=is_unit_declared,
                is_axes_assumed=self._is_axes_assumed,
                by_stance=trial.by_stance,
                is_surface_unknown=trial.is_surface_unknown,
            )
            for trial, (rate, time_s) in zip(trials, timings, strict=True)
        ]

    def find_rate_question(self, sample_count: int) -> NeedsProfileError | None:
        """Return an error if the profile's rate is unconfirmed for `sample_count`. Call after reading."""
        confirmed_counts, rate_hz = self.profile.sample_counts, self.profile.rate_hz
        if not (self._uses_profile_rate and confirmed_counts and rate_hz):
            return None
        if any(abs(sample_count / count - 1) <= _SAMPLE_COUNT_TOLERANCE for count in confirmed_counts):
            return None
        cause = (
            f"the file has no clock, and has {sample_count:,} samples where the device profile's "
            f"{rate_hz:g} Hz was given for {confirmed_counts[-1]:,}. Either the trial lasted "
            f"{sample_count / rate_hz:g} s, or its rate is different. What is its sampling rate?"
        )
        return UnconfirmedRateError(self.file, cause, ("rate",), self._build_preview())

    def _reject_truncated_neurocom_trial(self) -> None:
        """Raise if the file is truncated inside its last value, which would otherwise score as a fall."""
        sheet, body = self.table.sheet, self.table.body
        if self.layout.device_family == "neurocom" and not sheet.ends_with_newline and len(body) % 100:
            *earlier, last = (count_decimal_places(sheet.split_cells(line)[-1]) for line in body[-20:])
            if last < max(earlier, default=0):
                raise UnreadableFileError(self.file, TRUNCATED_MESSAGE, self.table.line_numbers[-1])

    @cached_property
    def _plates(self) -> list[PlateColumns]:
        """The columns of each plate, with just one source for the centre of pressure."""
        found = layouts.find_columns(self.layout, self.table)
        if self.profile.columns:
            found = self._apply_chosen_columns(self.profile.columns, found)
        if roles := _find_position_roles(found[0]):
            unused = {"ml", "ap", "x", "y", "mx", "my"}.difference(roles)
            return [{role: plate[role] for role in plate if role not in unused} for plate in found]
        has_moments = None not in map(self.table.find_column, ("mx", "my"))
        if self.layout is layouts.ANY_TABLE or "fz" not in found[0] or has_moments:
            raise self._build_needs_profile_error("columns", *self._list_unknown_settings())
        return [{role: found[0][role] for role in ("time", "fz") if role in found[0]}]

    def _apply_chosen_columns(self, columns: Columns, found: list[PlateColumns]) -> list[PlateColumns]:
        """Replace the columns that were `found` by those that a person chose.

        Options apply to every file of a command, so only names, all present, override a recognised layout.
        """
        names = columns.get_chosen()
        chosen = {
            role: [index]
            for role, name in names.items()
            if (index := self.table.find_column(name)) is not None
        }
        is_recognised = self.layout is not layouts.ANY_TABLE and self.table.has_header and len(found) == 1
        if is_recognised and (own_roles := _find_position_roles(found[0])):
            own_columns = [found[0][role] for role in own_roles]
            chosen_columns = [chosen.get(role) for role in _find_position_roles(names)]
            if chosen_columns == own_columns:
                return [found[0] | {role: chosen[role] for role in ("time", "fz") if role in chosen}]
            if len(chosen) < len(names) or any(
                name.isdecimal() for role, name in names.items() if role != "time"
            ):
                self.notes.append(
                    f"The chosen columns were not used, because the layout is {self.layout.title}. "
                    "To override its own columns, choose others by name."
                )
                return found
        for role, name in names.items():
            if role not in chosen:
                cause = (
                    f"there is no column {quote_cell(name)}. The columns are {self._format_column_list()}."
                )
                raise NeedsProfileError(self.file, cause, ("columns",), self._build_preview())
        if is_recognised:
            retained_roles = found[0].keys() - _POSITION_ROLES
        else:
            retained_roles = found[0].keys() & {"time", *LABEL_ROLES}
        if "mx" in chosen and self.layout.device_family == "kistler":
            self.notes.append("BioWare's moments are about the sensors' plane, so shear adds to this sway.")
        return [{role: found[0][role] for role in found[0] if role in retained_roles} | chosen]

    def _list_unknown_settings(self) -> list[str]:
        has_units = self.layout is not layouts.ANY_TABLE and any(self.table.units)
        known = {
            "rate": self.preamble.rate_hz or self.profile.rate_hz,
            "units": self.preamble.units or self.profile.units or has_units,
            "axes": self.profile.axes or self.layout.axes,
        }
        return [name for name, value in known.items() if not value]

    def _read_channels(self) -> Channels:
        numeric = [{role: plate[role] for role in plate if role not in LABEL_ROLES} for plate in self._plates]
        column_indices = sorted(
            {column for plate in numeric for columns in plate.values() for column in columns}
        )
        values = dict(zip(column_indices, self.table.read_numbers(column_indices), strict=True))
        channels = [
            {
                role: sum((values[column] for column in columns[1:]), values[columns[0]])
                for role, columns in plate.items()
            }
            for plate in numeric
        ]
        loaded = plates.select_loaded_plates(channels)
        if len(loaded) > 1:
            if not (self.layout.plates_share_origin and {"x", "y", "fz"} <= set(loaded[0])):
                cause = (
                    f"the file holds {len(loaded)} plates but not where they lie. "
                    "Export their combined centre of pressure, or choose the columns of one plate."
                )
                raise NeedsProfileError(self.file, cause, ("columns",), self._build_preview())
            self.notes.append(plates.format_combined_note(len(loaded)))
            return plates.combine_plates(loaded)
        plate = loaded[0]
        if "mx" in plate:
            plate["x"], plate["y"] = plates.compute_centre_from_moments(plate["fz"], plate["mx"], plate["my"])
        return plate

    def _get_column_unit(self, role: str) -> str:
        columns = self._plates[0].get(role)
        return self.table.units[columns[0]].lower() if columns else ""

    def _resolve_timing(self, channels: Channels, rows: slice) -> tuple[float | None, Signal | None]:
        has_times = "time" in channels and self.preamble.samples_per_timestamp == 1
        clock = (
            channels["time"][rows] if has_times else None,
            self._get_column_unit("time"),
            self.preamble.rate_hz,
        )
        rate, times = resolve_sampling_rate(*clock, assumed_hz=None)
        if not rate:
            rate, times = resolve_sampling_rate(
                *clock, assumed_hz=self.profile.rate_hz or self.layout.rate_hz
            )
            self._uses_profile_rate = bool(self.profile.rate_hz)
        if rate and "sample" in channels:
            times = convert_counter_to_times(channels["sample"][rows], rate)
        return rate, times

    def _get_stated_units(self, role: str) -> LengthUnit | None:
        if role in ("x", "y") and "mx" in self._plates[0]:  # N·m, Nmm, mm.N or lb-in, less the force.
            return LengthUnit.from_name(
                re.sub(r"^n|(?<=m)n$|lb[fs]?", "", to_column_key(self._get_column_unit("mx")))
            )
        return LengthUnit.from_name(self._get_column_unit(role))

    def _has_other_unit(self, role: str) -> bool:
        """Return whether the column for `role` states a unit that is not a known length, such as degrees."""
        return bool(self._get_column_unit(role)) and not self._get_stated_units(role)

    def _resolve_units(self, channels: Channels) -> LengthUnit | None:
        role = "ap" if "ap" in channels else "y"
        if role not in channels:
            return LengthUnit.CM
        if any(map(self._has_other_unit, {"ml", "ap", "x", "y"} & set(channels))):
            return self.profile.units
        if units := self._get_stated_units(role) or self.preamble.units or self.profile.units:
            return units
        if self.layout is layouts.BERTEC:
            # Other devices use Bertec's column names too. Their values are too large for metres.
            position = channels[role][np.isfinite(channels[role])]
            if position.size and np.quantile(np.abs(position), 0.9) > _MAX_STANCE_WIDTH_M:
                return None
        return self.layout.units

    def _is_unit_declared(self, channels: Channels) -> bool:
        """Return whether the profile, and not the file, gave the unit of any axis."""
        roles = {"ml", "ap", "x", "y"} & set(channels)
        is_stated = self._get_stated_units("ap" if "ap" in channels else "y") or self.preamble.units
        return bool(self.profile.units) and (not is_stated or any(map(self._has_other_unit, roles)))

    def _resolve_axes(self) -> Axes | None:
        if not {"x", "mx"} & set(self._plates[0]):
            return Axes.Y_AP
        if not self.profile.axes and self.layout.axes:
            self._is_axes_assumed = True
            self.notes.append(format_axes_note(self.layout.axes))
        return self.profile.axes or self.layout.axes

    def _convert_signals(self, channels: Channels, units: LengthUnit, axes: Axes) -> Channels:
        """Convert `channels` to centimetres or newtons, keyed by the field names of `Recording`."""
        names = {"x": "ap", "y": "ml"} if axes is Axes.X_AP else {"x": "ml", "y": "ap"}
        signals = {
            names.get(role, role): channels[role] * (self._get_stated_units(role) or units).in_cm
            for role in ("ml", "ap", "x", "y", "cog_ml", "cog_ap")
            if role in channels
        }
        if "cog_ap" in signals and (self._has_other_unit("cog_ap") or self.preamble.is_cog_an_angle):
            self.notes.append("The COG is not a length, so it is estimated from the centre of pressure.")
            signals = {name: signal for name, signal in signals.items() if not name.startswith("cog")}
        if "ap" not in signals:
            self.notes.append("The file holds forces but no centre of pressure. Export that too.")
            signals["ml"] = signals["ap"] = np.full(len(self.table.body), np.nan)
        force_unit = self._get_column_unit("fz") or self.preamble.force_unit or self.layout.force_unit
        if newtons := plates.NEWTONS.get(force_unit or ""):
            if "fz" in channels:
                signals["load_n"] = plates.to_positive_load(channels["fz"]) * newtons
                self._check_body_weight(signals["load_n"])
            if "shear" in channels:
                signals["shear_n"] = channels["shear"] * newtons
        elif "fz" in channels:
            self.notes.append(
                "The file does not state a known unit of force, so load and shear were not used."
            )
        return signals

    def _check_body_weight(self, load_n: Signal) -> None:
        weight_n, loaded = self.preamble.body_weight_n, load_n[load_n >= _LOADED_PLATE_N]
        if not (weight_n and loaded.size):
            return
        median_n, (lowest, highest) = float(np.median(loaded)), _BODY_WEIGHT_RATIOS
        if not lowest <= median_n / weight_n <= highest:
            self.notes.append(
                f"Warning: the plate carries {median_n:,.0f} N, but the header gives a weight of "
                f"{weight_n / plates.NEWTONS['kg']:.0f} kg ({weight_n:,.0f} N). Check the patient, the unit "
                "of force and the calibration: the strategy score depends on the last two."
            )

    def _build_preview(self) -> previews.Preview:
        return previews.build_preview(self.table, self.layout.title)

    def _format_column_list(self) -> str:
        """List the column names. For a wide table, list likely centre-of-pressure columns first."""
        names = self.table.names
        if len(names) <= _MAX_COLUMNS_LISTED:
            return ", ".join(map(quote_cell, names))
        listed = sorted(names, key=lambda name: not _POSITION_NAME.search(name))[:_MAX_COLUMNS_LISTED]
        return f"{', '.join(map(quote_cell, listed))} and {len(names) - len(listed):,} more"

    def _build_needs_profile_error(self, *missing: str) -> UnreadableFileError:
        *others, last = [_QUESTIONS[name] for name in missing]
        cause = f"the file does not say {', '.join(others)}{' or ' if others else ''}{last}."
        if "columns" in missing:
            cause += f" Its columns are {self._format_column_list()}."
        elif self.layout is not layouts.ANY_TABLE:
            cause += f" Its layout is {self.layout.title}."
        return NeedsProfileError(self.file, cause, missing, self._build_preview())


def _find_position_roles(roles: Container[str]) -> tuple[str, ...]:
    """Return the first set of `roles` from which the centre of pressure follows, or nothing."""
    sources = (("ml", "ap"), ("x", "y"), ("fz", "mx", "my"))
    return next((source for source in sources if all(role in roles for role in source)), ())


def _slice_if_recorded(signal: Signal | None, rows: slice) -> Signal | None:
    """Return `signal[rows]`, or None if it is entirely blank, as the template allows."""
    return None if signal is None or np.isnan(signal[rows]).all() else signal[rows]
