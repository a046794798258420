"""`equipoise triage`: a JSON file of answers to a triage result, with no database."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from analysis.errors import InputError
from analysis.model_output import format_percentage
from analysis.rules import Setting

from .output import Format, FormatOption, console, print_json

if TYPE_CHECKING:
    from analysis.blackouts.result_data import LabelledId, TriageData


def triage(
    file: Annotated[
        Path, typer.Argument(help="A JSON file: age, sex, clinician, patient, witness, witness_source.")
    ],
    base_rates: Annotated[
        tuple[float, float, float] | None,
        typer.Option(
            metavar="S E F", help="Your counts or shares of syncope, epilepsy and functional seizures."
        ),
    ] = None,
    instrument: Annotated[
        list[Path] | None, typer.Option(help="A clinic's own instrument file that the answers were given to.")
    ] = None,
    output_format: FormatOption = Format.TEXT,
) -> None:
    """Give the urgency, scores and likely cause of a blackout from a file of answers."""
    from analysis import blackouts
    from questionnaires.instruments import load_default_instruments, load_instrument

    custom_instruments = [_read(path, load_instrument) for path in instrument or ()]
    case = _read(
        file,
        lambda content: blackouts.read_case(
            content, load_default_instruments().replace_parts(*custom_instruments)
        ),
    )
    rates = dict(zip(blackouts.CAUSES, base_rates, strict=True)) if base_rates else None
    result = blackouts.triage(case, rates).as_dict()
    if output_format is Format.JSON:
        print_json(result)
        return
    for heading, lines in _iter_sections(result):
        if lines:
            console.print(heading, style="bold")
            console.print("".join(f"  {line}\n" for line in lines), soft_wrap=True)


def _read[T](path: Path, parse: Callable[[bytes], T]) -> T:
    from questionnaires.instruments import MAX_BYTES, QuestionnaireError

    try:
        with path.open("rb") as stream:
            return parse(stream.read(MAX_BYTES + 1))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (InputError, QuestionnaireError) as error:
        raise InputError(f"{path}: {error}") from None


def _iter_sections(result: TriageData) -> Iterator[tuple[str, list[str]]]:
    yield f"Urgency: {result['urgency_label']}", list(_format_referrals(result))
    yield "Setting", [Setting(result["setting"]).label] if result["setting"] else []
    yield "Outstanding", [item["label"] for item in result["outstanding_items"]]
    yield "Check with the patient", result["checks"]
    yield "Suggested plan", [f"{each['wording']} ({each['reason']})" for each in result["plan"]]
    yield "Likely cause", list(_format_causes(result))
    if question := result["next_question"]:
        yield "The question that would help most", [f"Ask the {question['ask']}: {question['text']}"]
    yield "Scores", list(_format_scores(result))
    model = result["model"]
    yield "Model", [f"{model['name']}, version {model['version']}. {model['standing']}", *result["cautions"]]


def _format_referrals(result: TriageData) -> Iterator[str]:
    for referral in result["referrals"]:
        yield referral["wording"]
        for reason in referral["reasons"]:
            yield f"  - {reason['label']}{' (assumed rule)' if reason['assumed'] else ''}"
    if result["awaits_specialist"]:
        yield "Give advice on driving and work while the patient waits."


def _format_causes(result: TriageData) -> Iterator[str]:
    yield result["summary"]
    if result["conflicts"]:
        yield f"Conflicting findings: {_join_labels(result['conflicts'])}"
    for cause in result["causes"]:
        if cause["percent"] is None:
            continue
        percentage = format_percentage(cause["percent"])
        yield f"{cause['label']}: {percentage} (base rate {cause['base_rate_percent']}%)"
        for heading, effects in (("For", cause["for"]), ("Against", cause["against"])):
            if findings := [f"{effect['label']} ({effect['answer'].lower()})" for effect in effects]:
                yield f"  {heading}: {'; '.join(findings)}"


def _format_scores(result: TriageData) -> Iterator[str]:
    for score in result["scores"].values():
        value = "" if score["value"] is None else f"{score['value']}. "
        yield f"{score['name']}: {value}{score['interpretation']}"
        if score["missing"]:
            yield f"  Unanswered: {_join_labels(score['missing'])}"


def _join_labels(items: Iterable[LabelledId]) -> str:
    return "; ".join(item["label"] for item in items)
