"""Conversion of an analysed exam to the `AssessmentData` that is stored."""

from collections.abc import Sequence
from dataclasses import replace

from django.utils.text import Truncator

from analysis.exams.presenters.reports import get_presenter_class
from analysis.exams.services.devices import get_device_name
from analysis.exams.services.sot_norms import compare_with_norms
from analysis.exams.stored_types import ExamInputs, StoredResult
from analysis.model_output import ModelOutput, to_whole_percent
from analysis.models.exams import Exam, ExamFile
from analysis.posturography import labels, starter
from analysis.posturography.falls import format_falls
from analysis.posturography.protocols import PROTOCOLS
from analysis.posturography.readers.layouts import ANY_TABLE
from analysis.posturography.results import ExamResult, ProblemKind, RecordingSignature, StarterResult
from analysis.results.services.assessments import AssessmentData

STARTER_NAME = "Starter balance model"
MAX_SUMMARY_LENGTH = 200


def build_exam_assessment(
    exam: Exam, files: Sequence[ExamFile], analysed: ExamResult, test: str
) -> AssessmentData:
    """Return the assessment of `analysed`, where `test` is the key of its protocol."""
    protocol, device = PROTOCOLS[test], _get_device(exam, analysed)
    if analysed.binding and analysed.binding.device_family == ANY_TABLE.device_family:
        # Otherwise a model would treat all unrecognised plates as one device family.
        analysed = replace(analysed, binding=replace(analysed.binding, device_family=device))
    result: StoredResult = {**analysed.as_dict(), "device": device, "norms": None}
    features = result.pop("features")
    if protocol.has_norms:
        result["norms"] = compare_with_norms(exam.clinic_id, result)
    opinion = (
        _build_model_output(analysed.starter) if analysed.starter and protocol.has_starter_model else None
    )
    versions = {
        "instrument": device,
        "features": analysed.features_version,
        "model": opinion and opinion.version,
        "recording": analysed.binding and describe_binding(analysed.binding),
    }
    return AssessmentData(
        test=test,
        summary=_build_summary(result),
        age=None if analysed.age is None else int(analysed.age),
        inputs=ExamInputs(
            files=[{"name": file.name, "sha256": file.sha256} for file in files],
            examined_on=exam.examined_on.isoformat(),
            age=analysed.age,
            height_cm=exam.height_cm,
            target_size_cm=exam.target_size_cm,
            saccade_delay_ms=exam.saccade_delay_ms,
            choices=exam.choices,
            profiles=exam.profiles,
        ),
        versions={name: version for name, version in versions.items() if version},
        result=result,
        features=features,
        opinion=opinion,
    )


def describe_binding(binding: RecordingSignature) -> str:
    """Describe `binding`, rounded so that a difference of a few samples gives the same text."""
    timing = [f"{binding.rate_hz:.0f} Hz", f"{binding.duration_s:.0f} s"] if binding.rate_hz else []
    device = labels.DEVICE_FAMILIES.get(binding.device_family, binding.device_family)
    return ", ".join([PROTOCOLS[binding.protocol].label, *timing, device])


def _get_device(exam: Exam, analysed: ExamResult) -> str:
    if analysed.tracking:
        return analysed.binding.device_family if analysed.binding else ""
    return get_device_name([t for t in analysed.trials if t.counts] or analysed.trials, exam.profiles)


def _build_model_output(output: StarterResult) -> ModelOutput:
    evidence, *limits = starter.CAVEATS
    notes = limits if output.probabilities else []
    if pair := output.normal_against_tbi:
        tbi, base = (to_whole_percent(pair[part]["tbi"]) for part in ("probabilities", "base_rates"))
        notes = [
            f"Between normal balance and brain injury alone: {tbi}% for injury, base rate {base}%.",
            *notes,
        ]
    return ModelOutput(
        model=STARTER_NAME,
        version=output.version,
        evidence=evidence,
        base_rates=output.base_rates or {},
        probabilities=output.probabilities,
        declined=output.declined or "",
        notes=notes,
    )


def _build_summary(result: StoredResult) -> str:
    """Return the summary line. It starts with any falls, unless a composite already scores them."""
    falls = format_falls(result)
    if result["cannot_assess"] or not result["protocol"]:
        measures = f"Cannot assess. {result['cannot_assess'] or ''}".strip()
    else:
        parts = [get_presenter_class(result["protocol"]).summarise_measures(result), *_list_caveats(result)]
        measures = ", ".join(parts)
    summary = f"{falls}. {measures}" if falls and result["composite"] is None else measures
    return Truncator(summary).chars(MAX_SUMMARY_LENGTH)


def _list_caveats(result: StoredResult) -> list[str]:
    needs_profile = any(problem["kind"] == ProblemKind.NEEDS_PROFILE for problem in result["problems"])
    caveats = {
        "some files wait for a device profile": needs_profile,
        "provisional": result["provisional"],
        "incomplete": result["incomplete"],
    }
    return [caveat for caveat, applies in caveats.items() if applies]
