"""A new protocol needs only a scoring function, a presenter, a template and its registration."""

from dataclasses import replace

import pytest
from django.urls import reverse

from analysis.exams.presenters.reports import MeasureGroup, ReportPresenter, get_presenter_class
from analysis.jobs.worker import run_waiting_jobs
from analysis.models import Assessment
from analysis.posturography.protocols import PROTOCOLS, ProtocolDefinition, register_protocol
from analysis.posturography.readers import SourceFile
from analysis.posturography.simulation import simulate_sot
from analysis.result_types import FeatureSet
from tests.support.balance_factories import as_uploads, upload_and_analyse
from tests.support.factories import PatientFactory
from tests.support.learning_factories import confirm_episode, create_frozen_cohort

TEMPLATE = """{% extends "exams/report.html" %}
{% block panels %}<p>Right over left: {{ result.ratios.asymmetry|floatformat:1 }}</p>{% endblock %}"""


def score_tandem_exam(exam):
    left, right = (summary.sway["mean_velocity_cm_s"] for summary in exam.conditions)
    ratios = {"asymmetry": right / left}
    return replace(exam, ratios=ratios, features={"tandem": ratios})


class TandemPresenter(ReportPresenter):
    @staticmethod
    def summarise_measures(result):
        return f"Asymmetry {result['ratios']['asymmetry']:.1f}"

    @property
    def measure_groups(self):
        return [MeasureGroup("Tandem asymmetry", 1, self.result["ratios"])]


@pytest.fixture
def tandem(settings, tmp_path):
    (tmp_path / "tandem.html").write_text(TEMPLATE)
    [engine] = settings.TEMPLATES
    settings.TEMPLATES = [engine | {"DIRS": [*engine["DIRS"], tmp_path]}]
    register_protocol(
        ProtocolDefinition(
            key="tandem",
            label="Tandem stance",
            name_pattern="tandem",
            conditions={1: "Left foot ahead", 2: "Right foot ahead"},
            duration_s=10,
            score_exam=score_tandem_exam,
            feature_sets=(FeatureSet("tandem", "Tandem asymmetry"),),
            report_template="tandem.html",
            presenter=f"{__name__}.TandemPresenter",
        )
    )
    yield
    del PROTOCOLS["tandem"]


def make_tandem_files(asymmetry, seed=0):
    """Return two 10 s trials, the second with `asymmetry` times the sway of the first."""
    trial, files = simulate_sot(seed=seed)[0], []
    for condition, scale in ((1, 1), (2, asymmetry)):
        rows = [f"{i / 100},{scale * trial.ml[i]:.5f},{scale * trial.ap[i]:.5f}" for i in range(1000)]
        text = "\n".join(["time_s,ml_cm,ap_cm", *rows])
        files.append(SourceFile(f"tandem_c{condition}_t1.csv", text.encode()))
    return files


def test_a_registered_protocol_has_a_report_and_a_worklist_row(tandem, client_for, clinician, patient):
    client = client_for(clinician)
    client.post(reverse("balance:upload", args=[patient.pk]), {"files": as_uploads(make_tandem_files(2))})
    run_waiting_jobs()

    result = Assessment.objects.get(test="tandem")
    report = client.get(result.get_absolute_url()).text
    assert "<h1>Tandem stance result</h1>" in report
    assert "Right over left: 2.0" in report
    assert "Mean velocity of sway" not in report
    assert "Tandem stance: Asymmetry 2.0" in client.get(reverse("worklist")).text
    choices_page = client.get(reverse("balance:choose", args=[result.exam_id])).text
    assert "Tandem stance 2: Right foot ahead" in choices_page


def test_a_registered_protocol_has_a_trend(tandem, client_for, clinician, patient):
    for seed, asymmetry in enumerate((2, 1.5)):
        upload_and_analyse(clinician, patient, make_tandem_files(asymmetry, seed))

    [trend] = client_for(clinician).get(reverse("balance:trend", args=[patient.pk])).context["trends"]

    [chart] = trend.charts
    assert chart.traces[0]["y"] == pytest.approx([2, 1.5], rel=1e-3)


def test_a_registered_protocol_has_a_cohort(tandem, clinician, researcher):
    for seed, (diagnosis, asymmetry) in enumerate([("normal", 1.2), ("imbalance", 2)]):
        patient = PatientFactory(clinic=clinician.clinic)
        result = upload_and_analyse(clinician, patient, make_tandem_files(asymmetry, seed))
        confirm_episode(clinician, result.episode, diagnosis)

    cohort = create_frozen_cohort(researcher, test="tandem", feature_set="tandem")

    assert (cohort.size, cohort.feature_names) == (2, ["asymmetry"])


def test_an_unknown_protocol_has_no_presenter():
    with pytest.raises(KeyError, match="tandem"):
        get_presenter_class("tandem")
