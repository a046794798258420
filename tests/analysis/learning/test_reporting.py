import csv
import io
import json
import re

import numpy as np
import pytest
from plotly.graph_objects import Figure
from rich.console import Console

from analysis.learning import Cohort, performance, train
from analysis.learning.reporting import charts, tables
from analysis.learning.reporting.page import render_html_report
from analysis.learning.reporting.terminal import render_terminal_report
from tests.analysis.learning.cohorts import QUICK_EFFORT, make_questionnaire_data

MARKUP = "=1+1</script><b>[red]$title\x1b[2J"


@pytest.fixture(scope="module")
def report():
    X, labels, names = make_questionnaire_data(60, 6)
    labels = [MARKUP if label == "syncope" else label for label in labels]
    cohort = Cohort.from_arrays(X, labels, feature_names=[MARKUP, *names[1:]], sex=[MARKUP, "f"] * 30)
    return json.loads(json.dumps(train(cohort, "blackout-forest", effort=QUICK_EFFORT)[0].as_dict()))


def test_all_seven_charts_are_valid_plotly_with_their_tables(report):
    drawn = charts.build_report_charts(report)
    assert len(drawn) == 7
    for chart in drawn:
        Figure(chart.figure)
        assert chart.rows
        assert {len(row) for row in chart.rows} == {len(chart.columns)}
        assert "<b>" not in json.dumps(chart.figure)
    assert [row[1:] for row in drawn[0].rows] == report["confusion"]


def test_the_heat_map_shows_who_said_yes(report):
    X, labels, _ = make_questionnaire_data(60, 6)
    output = X[labels == "epilepsy", 1]
    row = next(row for row in charts.plot_answers(report).rows if row[0] == "q1")
    assert row[1 + report["classes"].index("epilepsy")] == f"{output[output >= 0].mean():.0%}"


def test_a_chart_of_many_features_draws_the_leading_ones_and_lists_them_all(report):
    many = report | {"features": report["features"] * 5}
    for chart in (charts.plot_importance(many), charts.plot_answers(many)):
        assert (len(chart.layout["yaxis"]["ticktext"]), len(chart.rows)) == (20, 30)
        assert chart.caption.startswith("The leading 20 of 30 features.")


def test_the_verdict_is_said_once():
    noise = Cohort.from_arrays(np.random.default_rng(0).normal(size=(30, 2)), ["a", "b"] * 15)
    report = train(noise, "default", effort=QUICK_EFFORT)[0].as_dict()
    assert render_html_report(report).split("<script>")[0].count("not beat") == 1


def test_the_page_keeps_names_as_text_and_needs_no_other_host(report):
    markup = render_html_report(report, MARKUP).split("<script>")[0]
    assert "&lt;/script&gt;&lt;b&gt;" in markup
    assert not re.search("</script>|<b>|https?:| src=| href=", markup)
    assert "As published, beside the honest version" in markup


def test_the_terminal_keeps_names_as_text(report):
    console = Console(file=io.StringIO(), width=300)
    console.print(*render_terminal_report(report))
    assert "[red]" in console.file.getvalue()
    assert "\x1b[2J" not in console.file.getvalue()


def test_predictions_open_safely_in_a_spreadsheet(report):
    stream = io.StringIO()
    tables.write_predictions(stream, report)
    _, first, *others = csv.reader(io.StringIO(stream.getvalue()))
    assert len(others) == 59
    assert first[2] == f"'{MARKUP}"
    assert list(map(float, first[4:])) == report["predictions"][0]["probabilities"]


def test_monitoring_can_draw_before_any_diagnosis_is_confirmed():
    measured = performance([], [], ["well", "ill"])
    assert [chart.rows for chart in charts.build_performance_charts(measured)[1:]] == [[], [], []]
    assert tables.build_performance_tables(measured)[0].rows[0] == ["AUC", "–"]
