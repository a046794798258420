"""Device profiles: saving how a file layout is read, and applying that to later exams."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction

from analysis.errors import InputError
from analysis.exams.services.corrections import lock_editable_exam
from analysis.exams.services.exams import save_change
from analysis.exams.services.originals import read_verified_original
from analysis.exams.stored_types import ProfileCopies, ProfileCopy
from analysis.models.exams import Exam, ExamFile, SavedProfile
from analysis.posturography.choices import Choices
from analysis.posturography.exam_loading import parse_exam
from analysis.posturography.readers import (
    Axes,
    Columns,
    DeviceProfile,
    NeedsProfileError,
    Preview,
    SourceFile,
    UnconfirmedRateError,
    read_exam,
    read_recordings,
)
from analysis.posturography.readers.exports import format_axes_note
from analysis.posturography.readers.profiles import ProfileSettings
from analysis.posturography.readers.reading import get_encoding, get_signatures
from analysis.posturography.results import ProblemKind
from analysis.posturography.stored_results import StoredTrial
from analysis.posturography.tracking import Setup
from analysis.posturography.trials import ParsedExam
from analysis.tables.sheets import open_sheets
from clinic.models import Membership
from clinic.permissions import Action, check_member_can
from clinic.revisions import FieldValues, check_revision
from clinic.services.audit import Verb, audit

MAX_SAMPLE_COUNTS = 50


@dataclass(frozen=True)
class ProfiledExam:
    parsed_exam: ParsedExam
    profiles: ProfileCopies


def has_assumed_axes(trial: StoredTrial) -> bool:
    if "is_axes_assumed" in trial:
        return trial["is_axes_assumed"]
    # Results of release 0.1.0 have only the note.
    return any(format_axes_note(axes) in trial["notes"] for axes in Axes)


def as_device_profiles(copies: ProfileCopies) -> list[DeviceProfile]:
    """Parse `copies`, and order those with a signature first."""
    profiles = (DeviceProfile.from_json(copy["settings"]) for copy in copies.values())
    return sorted(profiles, key=lambda profile: profile.signature is None)


def build_profile_question(file: SourceFile) -> NeedsProfileError | None:
    """Return what a profile must state about `file`, or could state if its axes are assumed."""
    try:
        recording = read_recordings(file)[0]
    except NeedsProfileError as question:
        return question
    except InputError:
        return None
    if not recording.is_axes_assumed:
        return None
    layout = get_signatures(file)[recording.sheet]
    as_read = {"As side to side (cm)": recording.ml, "As fore-aft (cm)": recording.ap}
    cause = "the file does not say which way the patient faced."
    return NeedsProfileError(
        file.name, cause, ("axes",), Preview.from_signals(recording.layout, layout, as_read)
    )


def find_question(file: ExamFile) -> NeedsProfileError | None:
    """Return the question that the profile page asks about a stored `file`, given its exam's profiles."""
    source = _read_with_encoding(file)
    question = build_profile_question(source)
    if question is None:
        # An encoding that was stated can be changed.
        return build_profile_question(replace(source, encoding=""))
    try:
        read_recordings(source, as_device_profiles(file.exam.profiles))
    except NeedsProfileError as error:
        if error.preview.signature != question.preview.signature:
            return error  # Another sheet of the workbook.
        if isinstance(error, UnconfirmedRateError):
            return UnconfirmedRateError(file.name, error.cause, question.missing, question.preview)
    except InputError:
        pass
    return question


def _read_with_encoding(file: ExamFile) -> SourceFile:
    encoding = file.encoding or get_encoding(as_device_profiles(file.exam.profiles))
    return replace(read_verified_original(file), encoding=encoding)


def read_with_profiles(
    clinic_id: UUID,
    files: Sequence[SourceFile],
    in_use: ProfileCopies,
    *,
    choices: Choices | None = None,
    setup: Setup | None = None,
) -> ProfiledExam:
    """Parse `files` with the profiles `in_use`, and with the clinic's for any layout that still needs one."""
    parsed_exam = parse_exam(files, profile=as_device_profiles(in_use), choices=choices, setup=setup)
    unresolved_names = {
        problem.file for problem in parsed_exam.problems if problem.kind is ProblemKind.NEEDS_PROFILE
    }
    unresolved_names |= {trial.result.file for trial in parsed_exam.trials if trial.result.is_axes_assumed}
    encoding = get_encoding(as_device_profiles(in_use))
    unresolved = [replace(f, encoding=f.encoding or encoding) for f in files if f.name in unresolved_names]
    found = _find_saved_profiles(clinic_id, unresolved) if unresolved else {}
    if found.keys() <= in_use.keys():
        return ProfiledExam(parsed_exam, in_use)
    in_use = found | in_use
    return ProfiledExam(
        parse_exam(files, profile=as_device_profiles(in_use), choices=choices, setup=setup), in_use
    )


def _find_saved_profiles(clinic_id: UUID, files: Iterable[SourceFile]) -> ProfileCopies:
    """Return the clinic's profiles whose signature one of `files` has, in the profile's encoding."""
    by_encoding: dict[str, list[SavedProfile]] = defaultdict(list)
    for profile in SavedProfile.objects.filter(clinic_id=clinic_id):
        by_encoding[profile.settings.get("encoding", "")].append(profile)
    copies: ProfileCopies = {}
    for file in files:
        for encoding, profiles in by_encoding.items():
            signatures = get_signatures(replace(file, encoding=file.encoding or encoding)).values()
            for profile in profiles:
                if profile.signature in signatures:
                    copies[profile.signature] = ProfileCopy(
                        name=profile.name, settings=profile.settings, file=file.name
                    )
    return copies


def find_profile_copy(exam: Exam, signature: str) -> ProfileCopy | None:
    """Return the exam's copy of the profile with `signature`, or else the clinic's."""
    saved = SavedProfile.objects.filter(clinic_id=exam.clinic_id, signature=signature).first()
    clinic_copy = ProfileCopy(name=saved.name, settings=saved.settings) if saved else None
    return exam.profiles.get(signature, clinic_copy)


def _get_settings(copy: ProfileCopy | None) -> ProfileSettings:
    return copy["settings"] if copy else {}


def get_profile_values(copy: ProfileCopy | None) -> FieldValues:
    """Return the values of a profile `copy` that the profile page edits, by field name."""
    settings = _get_settings(copy)
    values = {name: settings.get(name) for name in ("rate_hz", "units", "axes", "protocol", "encoding")}
    columns = settings.get("columns", {})
    roles = {role.name: columns.get(role.name) for role in fields(Columns)}
    return {"name": copy["name"] if copy else None, **values, **roles}


def save_profile(
    member: Membership, file: ExamFile, name: str, settings: Mapping[str, object], revision: str | None = None
) -> SavedProfile | None:
    """Validate `settings` against `file`, and save them for its exam and for later files of its layout.

    `revision` is that of the `get_profile_values` that the member was shown.
    """
    check_member_can(member, Action.CARE, file)
    if not name.strip():
        raise ValidationError({"name": "Name the device."})
    if (question := find_question(file)) is None:
        raise ValidationError("This file does not need a device profile.")
    source = _read_with_encoding(file)
    source = replace(source, encoding=str(settings.get("encoding") or source.encoding))
    try:
        if "encoding" not in question.missing:
            profile = _build_profile(file.exam, source, {**settings, "signature": question.preview.signature})
        else:
            profile = _build_encoding_profile(file.exam, source)
            # The API can give the other settings with the encoding.
            if DeviceProfile.from_json({**settings, "encoding": None}).to_json():
                profile = _build_profile(file.exam, source, {**settings, "signature": profile.signature})
    except InputError as error:
        raise ValidationError(str(error)) from error

    with transaction.atomic():
        exam = lock_editable_exam(member, file.exam)
        copy = ProfileCopy(name=name.strip(), settings=profile.to_json(), file=file.name)
        stored_values = get_profile_values(find_profile_copy(exam, question.preview.signature))
        check_revision(revision, stored_values, get_profile_values(copy))
        is_changed = False
        if source.encoding != file.encoding:
            is_changed = bool(exam.files.filter(encoding=file.encoding).update(encoding=source.encoding))
        # A trial list has an encoding, but no layout to save.
        saved = _store_profile(member, name.strip(), profile) if profile.signature else None
        if saved:
            is_changed |= exam.profiles.get(saved.signature) != copy
            exam.profiles[saved.signature] = copy
        if is_changed:
            save_change(member, exam, "device profile")
    return saved


def _build_encoding_profile(exam: Exam, source: SourceFile) -> DeviceProfile:
    """Return any existing profile for the layout of `source`, with `source.encoding` added."""
    open_sheets(source.name, source.data, source.encoding)
    signature = next(iter(get_signatures(source).values()), "")
    settings = _get_settings(find_profile_copy(exam, signature))
    return DeviceProfile.from_json({**settings, "signature": signature, "encoding": source.encoding})


def _build_profile(exam: Exam, source: SourceFile, settings: Mapping[str, object]) -> DeviceProfile:
    """Check that `settings` suffice for `source`, and record the lengths for which the rate is now stated."""
    profile = DeviceProfile.from_json({**settings, "encoding": source.encoding, "sample_counts": None})
    recordings, errors = read_exam([source], profile)
    for error in errors:
        # Another sheet of a workbook may have another layout, which has a question of its own.
        if not recordings or (
            isinstance(error, NeedsProfileError) and error.preview.signature == profile.signature
        ):
            raise error
    if not profile.rate_hz:
        return profile
    saved = SavedProfile.objects.filter(clinic_id=exam.clinic_id, signature=profile.signature).first()
    counts: list[int] = []
    exam_settings = _get_settings(find_profile_copy(exam, str(profile.signature)))
    for earlier in (saved.settings if saved else {}, exam_settings):
        if earlier.get("rate_hz") == profile.rate_hz:
            counts += earlier.get("sample_counts", [])
    counts += [len(recording.ap) for recording in recordings]
    return replace(profile, sample_counts=list(dict.fromkeys(counts))[-MAX_SAMPLE_COUNTS:])


def _store_profile(member: Membership, name: str, profile: DeviceProfile) -> SavedProfile:
    saved, created = SavedProfile.objects.update_or_create(
        clinic_id=member.clinic_id,
        signature=profile.signature,
        defaults={"name": name, "settings": profile.to_json(), "saved_by": member.user},
    )
    saved.clean_fields()
    audit(member, Verb.CREATE if created else Verb.CHANGE, saved)
    return saved


@transaction.atomic
def delete_profile(member: Membership, profile: SavedProfile) -> None:
    """Delete the clinic's `profile`. Exams that use it keep their own copies."""
    check_member_can(member, Action.ADMINISTER, profile)
    audit(member, Verb.ERASE, profile)
    profile.delete()
