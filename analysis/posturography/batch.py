"""Parallel analysis of many exams, with a bounded queue to keep memory constant."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import chain, islice
from multiprocessing import get_context

from analysis.posturography.exam_loading import convert_to_problem
from analysis.posturography.readers import ExamFiles, SourceFile, UnreadableFileError
from analysis.posturography.results import ExamResult

# A worker takes about as long to start as two exams take to analyse.
MIN_EXAMS_FOR_POOL = 6

Analyse = Callable[[list[SourceFile]], ExamResult]


def analyse_exams(
    exams: Iterable[ExamFiles], analyse: Analyse, workers: int | None = None
) -> Iterator[tuple[ExamFiles, ExamResult]]:
    """Yield each of `exams` with its result, in order. `analyse` must be picklable."""
    exams = iter(exams)
    first_exams = list(islice(exams, MIN_EXAMS_FOR_POOL))
    workers = workers or _count_cores()
    if workers == 1 or len(first_exams) < MIN_EXAMS_FOR_POOL:
        for exam in chain(first_exams, exams):
            yield exam, _load_and_analyse(exam, analyse)
        return

    # Spawned, since the progress bar's thread makes forking unsafe.
    with ProcessPoolExecutor(workers, get_context("spawn"), initializer=_use_one_thread) as pool:
        pending: deque[tuple[ExamFiles, Future[ExamResult]]] = deque()
        for exam in chain(first_exams, exams):
            pending.append((exam, pool.submit(_load_and_analyse, exam, analyse)))
            if len(pending) > 2 * workers:
                finished_exam, future = pending.popleft()
                yield finished_exam, future.result()
        for finished_exam, future in pending:
            yield finished_exam, future.result()


def _load_and_analyse(exam: ExamFiles, analyse: Analyse) -> ExamResult:
    try:
        return analyse(exam.load())
    except UnreadableFileError as error:
        return ExamResult(None, problems=(convert_to_problem(error),))


def _count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _use_one_thread() -> None:
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)
