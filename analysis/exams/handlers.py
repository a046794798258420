"""The job that analyses a balance exam, and stores its result and plot series."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from typing import cast

from analysis.errors import InputError
from analysis.exams.services.device_profiles import read_with_profiles
from analysis.exams.services.exams import get_age_at_exam, get_exam_result, lock_exam, read_original
from analysis.exams.services.findings import build_exam_assessment
from analysis.exams.stored_types import AnyTrial
from analysis.jobs.worker import Attempt
from analysis.models import Job
from analysis.models.exams import Exam, ExamTrial, StoredDetail
from analysis.posturography import detail
from analysis.posturography.choices import Choice
from analysis.posturography.exam import analyse_parsed_exam
from analysis.posturography.quality import State
from analysis.posturography.results import Problem, ProblemKind
from analysis.posturography.stored_results import Traces, TrackingTraces
from analysis.posturography.tracking import Setup, TrackingTrial
from analysis.posturography.trials import ParsedExam, Trial
from analysis.results.services.assessments import record_assessment

THREADS = 2
OUTLINE_POINTS = 160
DETAIL_POINTS = 500


def analyse_exam(attempt: Attempt) -> None:
    exam = Exam.objects.select_related("episode__patient").filter(pk=attempt.job.subject_id).first()
    if exam is None or not exam.awaits_analysis:
        with attempt.finish_atomically():
            return

    files = list(exam.files.order_by("name", "sha256"))
    attempt.report(0.1, "Reading and checking the files…")
    profiled = read_with_profiles(
        exam.clinic_id,
        [read_original(file) for file in files],
        exam.profiles,
        choices={key: Choice(**choice) for key, choice in exam.choices.items()},
        setup=Setup(exam.target_size_cm, exam.saccade_delay_ms),
    )
    parsed_exam, exam.profiles = profiled.parsed_exam, profiled.profiles

    attempt.report(0.3, "Scoring the trials and computing entropy…")
    # Bulk jobs use one thread, to leave a core free for clinical jobs.
    with ThreadPoolExecutor(THREADS if attempt.job.queue == Job.Queue.CLINICAL else 1) as pool:
        analysed = analyse_parsed_exam(
            parsed_exam, height_cm=exam.height_cm, age=get_age_at_exam(exam), pool=pool
        )
    rejected_files = (Problem(**rejection, kind=ProblemKind.UNREADABLE) for rejection in exam.refusals)
    analysed = replace(analysed, problems=(*rejected_files, *analysed.problems))
    attempt.report(0.7, "Preparing the plots…")
    new_trials = list(_iter_new_trial_rows(exam, parsed_exam))

    with attempt.finish_atomically():
        stored = lock_exam(exam)
        # A concurrent change has its own job, and makes this result stale.
        if stored.revision != exam.revision or not stored.awaits_analysis:
            return
        exam.analysed_revision = exam.revision
        exam.problems = [asdict(problem) for problem in analysed.problems]
        # If no file is readable any more, the earlier result must still be superseded.
        test = analysed.protocol or getattr(get_exam_result(exam), "test", None)
        exam.waiting_since = None if analysed.protocol else stored.waiting_since
        exam.save(update_fields=["analysed_revision", "problems", "profiles", "waiting_since"])
        ExamTrial.objects.bulk_create(new_trials)
        used_keys = [
            _get_reading_key(trial) for trial in _list_trials(parsed_exam) if trial.result.left_out is None
        ]
        exam.trials.update(in_use=False)
        exam.trials.filter(reading__in=used_keys).update(in_use=True)
        if test:
            data = build_exam_assessment(exam, files, analysed, str(test))
            record_assessment(None, exam.episode, data, exam=exam, awaits_review=exam.needs_review)


def _list_trials(parsed_exam: ParsedExam) -> list[Trial | TrackingTrial]:
    return [*parsed_exam.trials, *parsed_exam.tracking]


def _get_reading_key(trial: Trial | TrackingTrial) -> str:
    return ExamTrial.build_reading_key(cast(AnyTrial, vars(trial.result)))


def _iter_new_trial_rows(exam: Exam, parsed_exam: ParsedExam) -> Iterator[ExamTrial]:
    stored_keys = set(exam.trials.values_list("reading", flat=True))
    for trial in _list_trials(parsed_exam):
        if _get_reading_key(trial) not in stored_keys:
            outline, stored_detail = _compute_plot_series(trial)
            yield ExamTrial(
                clinic_id=exam.clinic_id,
                exam=exam,
                reading=_get_reading_key(trial),
                signal_hash=trial.result.signal_hash,
                packed_outline=ExamTrial.pack(outline),
                packed_detail=ExamTrial.pack(stored_detail),
            )


def _compute_plot_series(
    trial: Trial | TrackingTrial,
) -> tuple[Traces | TrackingTraces | None, StoredDetail | None]:
    if isinstance(trial, TrackingTrial):
        return detail.build_tracking_traces(trial), None
    series: StoredDetail = {"traces": detail.build_trial_traces(trial)}
    if trial.result.state is State.COMPLETE:
        try:
            series = {**series, **detail.build_trial_detail(trial, DETAIL_POINTS)}
        except InputError:
            # The trial's notes already say why it has no entropy.
            series = {**series, **detail.build_sway_plots(trial.recording, DETAIL_POINTS)}
    return detail.build_trial_traces(trial, OUTLINE_POINTS), series
