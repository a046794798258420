import io
import json

from analysis.chart import Chart, escape_label
from analysis.spreadsheet import iter_csv_chunks, write_csv


def test_formulas_stay_text_and_numbers_stay_numbers():
    stream = io.StringIO()
    write_csv(stream, ["=name", "score"], [["=1+1", -3], ["\t@SUM(A1)", None], ["two\nlines", 0.5]])
    assert stream.getvalue() == "'=name,score\r\n'=1+1,-3\r\n'\t@SUM(A1),\r\n\"two\nlines\",0.5\r\n"


def test_a_download_in_pieces_is_the_same_text():
    rows = [[f"={number}", number] for number in range(2500)]
    stream = io.StringIO()
    write_csv(stream, ["name", "score"], rows)
    pieces = list(iter_csv_chunks(["name", "score"], rows))
    assert len(pieces) > 1
    assert "".join(pieces) == stream.getvalue()


def test_chart_labels_carry_no_markup():
    assert escape_label("<a href=x>%{y}</a>") == "&lt;a href=x&gt;%&#123;y}&lt;/a&gt;"


def test_a_charts_table_carries_no_markup():
    chart = Chart("Title", [], ["Name", "Score"], [["<b>", None]])
    assert chart.table_body == "<tr><td>&lt;b&gt;</td><td>–</td></tr>"


def test_a_charts_figure_cannot_end_its_script():
    chart = Chart("Title", [{"name": "</script><!--", "y": [1.5, float("nan")]}], [], [])
    assert "<" not in chart.figure_json
    assert json.loads(chart.figure_json)["data"] == [{"name": "</script><!--", "y": [1.5, None]}]
