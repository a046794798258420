"""Terminal output of an exam's result."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Table

from analysis.model_output import to_whole_percent
from analysis.posturography import labels, mctsib
from analysis.posturography.falls import format_falls
from analysis.posturography.protocols import PROTOCOLS
from analysis.posturography.results import ExamResult, Percentiles, Problem, StarterResult, TrialResult
from equipoise.cli.output import console, error_console

ABSENT = "–"


def print_exam(name: str, exam: ExamResult) -> None:
    definition = PROTOCOLS[str(exam.protocol)]
    console.print(f"{name}: {definition.label}", style="bold", soft_wrap=True)
    if falls := format_falls(exam.as_dict()):
        console.print(f"{falls}.", style="bold", soft_wrap=True)
    if exam.composite is not None:
        marks = {
            "estimate": exam.composite_estimated,
            "provisional": exam.provisional,
            "incomplete": exam.incomplete,
        }
        text = ", ".join(mark for mark, applies in marks.items() if applies)
        console.print(f"Composite {exam.composite:.1f}" + (f" ({text})" if text else ""), style="bold")
    if exam.ratios:
        console.print(
            "  ".join(f"{labels.RATIOS[key]} {_format_number(v, 2)}" for key, v in exam.ratios.items())
        )
    _print_lines("Cannot assess", filter(None, [exam.cannot_assess]))
    _print_lines("To decide", exam.provisional)
    _print_lines("Incomplete", exam.incomplete)

    if exam.tracking:
        _print_tracking(exam)
    else:
        _print_trials(exam, has_scores=definition.has_equilibrium_score)
    for surface, ratios in (exam.romberg or {}).items():
        text = ", ".join(f"{labels.MEASURES[key][0].lower()} {value:.2f}" for key, value in ratios.items())
        console.print(f"Romberg ratio, {surface}: {text}")
    if exam.percentiles:
        _print_percentiles(exam.percentiles)
    if exam.starter and definition.has_starter_model:
        _print_starter(exam.starter)
    console.print()


def print_problem(problem: Problem) -> None:
    error_console.print(f"{'Error' if problem.is_bad_input else 'Note'}: {problem.message}", soft_wrap=True)


def _print_trials(exam: ExamResult, *, has_scores: bool) -> None:
    scores = ["Score", "Strategy"] if has_scores else []
    rows = [
        [
            _format_trial_name(trial),
            ("possible fall" if trial.is_possible_step else trial.state) + ("" if trial.counts else "*"),
            *(
                [_format_number(trial.equilibrium, 1), _format_number(trial.strategy, 0)]
                if has_scores
                else []
            ),
            _format_number(trial.mean_velocity_cm_s, 2),
            _format_number(trial.ellipse_area_cm2, 2),
            *(_format_number(trial.apen and trial.apen[axis], 3) for axis in labels.AXES),
        ]
        for trial in exam.trials
    ]
    _print_table(
        ["Trial", "State", *scores, "Velocity\ncm/s", "Area\ncm²", "ApEn\nML", "ApEn\nAP"],
        rows,
        text_column_count=2,
    )
    units = sorted({trial.source_unit for trial in exam.trials if trial.source_unit})
    console.print(f"The files' lengths were read in {' and '.join(units)}.")
    _print_lines(
        "* Left out",
        (f"{_format_trial_name(trial)}: {trial.left_out}" for trial in exam.trials if trial.left_out),
    )
    trials_by_note: dict[str, list[str]] = {}
    for trial in exam.trials:
        for note in trial.notes:
            trials_by_note.setdefault(note, []).append(_format_trial_name(trial))
    trial_count = len(exam.trials)
    _print_lines(
        "Note", (n if len(on) == trial_count else f"{', '.join(on)}: {n}" for n, on in trials_by_note.items())
    )


def _print_tracking(exam: ExamResult) -> None:
    rows = [
        [f"{name} ({unit})" if unit else name, *(_format_number(t.features[key], 2) for t in exam.tracking)]
        for key, (name, unit) in labels.TRACKING_FEATURES.items()
    ]
    _print_table(["Feature", *(trial.file for trial in exam.tracking)], rows)


def _print_percentiles(percentiles: Percentiles) -> None:
    if percentiles.unavailable:
        _print_lines("No percentiles", [percentiles.unavailable])
        return
    rows = [
        [
            mctsib.CONDITION_LABELS[row["condition"]],
            *(
                f"{rank['beyond'] or ''} {rank['percentile']:.0f}".strip() if rank else ABSENT
                for rank in (row["mean_velocity_cm_s"], row["ellipse_area_cm2"])
            ),
            str(row["people"]),
        ]
        for row in percentiles.conditions
    ]
    _print_table([f"Percentile, ages {percentiles.age_band}", "Velocity", "Area", "People"], rows)
    console.print(" ".join((*percentiles.notes, percentiles.credit)), style="dim")


def _print_starter(starter: StarterResult) -> None:
    if not (starter.probabilities and starter.base_rates):
        _print_lines("No probabilities", [str(starter.declined)])
        return
    rows = [
        [label, _format_percent(starter.probabilities[key]), _format_percent(starter.base_rates[key])]
        for key, label in labels.DIAGNOSES.items()
    ]
    _print_table([f"Starter model, {starter.age_band}", "Probability", "Base rate"], rows)
    if pair := starter.normal_against_tbi:
        console.print(
            f"Brain injury against normal balance alone: {_format_percent(pair['probabilities']['tbi'])} "
            f"(base rate {_format_percent(pair['base_rates']['tbi'])})"
        )
    console.print(" ".join(starter.caveats), style="dim")


def _format_trial_name(trial: TrialResult) -> str:
    return f"C{trial.condition} T{trial.trial}" if trial.condition and trial.trial else trial.file


def _format_number(value: object, decimals: int) -> str:
    return f"{value:.{decimals}f}" if isinstance(value, float) else ABSENT


def _format_percent(probability: float) -> str:
    return f"{to_whole_percent(probability)}%"


def _print_lines(heading: str, messages: Iterable[str]) -> None:
    for message in messages:
        console.print(f"{heading}: {message}", soft_wrap=True)


def _print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], text_column_count: int = 1) -> None:
    """Print a table whose first `text_column_count` columns are left-aligned and the rest right-aligned."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="left" if index < text_column_count else "right", overflow="fold")
    for row in rows:
        table.add_row(*row)
    console.print(table)
