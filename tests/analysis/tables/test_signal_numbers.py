import numpy as np
import pytest

from analysis.tables import TableError
from tests.analysis.tables.file_variants import read_signal_table


def read_column(cells, separator):
    text = "".join(f"{index}{separator}{cell}\n" for index, cell in enumerate(cells))
    return read_signal_table("a.csv", text.encode()).read_numbers([1])[0]


def test_a_table_of_many_blocks_keeps_its_order():
    cells = [{2500: "2.5e3", 4500: "4 500"}.get(row, row) for row in range(7000)]
    assert np.array_equal(read_column(cells, ","), np.arange(7000))


@pytest.mark.parametrize("proof_index", [1, 2501, 4999])
@pytest.mark.parametrize(("proof", "expected"), [("0,125", -46.948), ("0.125", -46948)])
def test_one_cell_anywhere_decides_the_decimal_mark_of_the_file(proof_index, proof, expected):
    cells = ["-46,948"] * 5000
    cells[proof_index] = proof
    assert set(read_column(cells, "\t")) == {expected, 0.125}


def test_without_such_a_cell_only_semicolons_decide_it():
    assert set(read_column(["-46,948"] * 9, ";")) == {-46.948}
    with pytest.raises(TableError, match=r"could be -46\.948 or -46948"):
        read_column(["-46,948"] * 9, "\t")


@pytest.mark.parametrize(
    ("name", "index"),
    [("cop_x_cm", 1), ("COP X", 1), ("cop_y (mm)", 3), ("cop_y", 2), ("1", 0), ("5", None), ("z", None)],
)
def test_a_column_is_found_with_or_without_its_unit(name, index):
    table = read_signal_table("a.csv", b"epoch,cop_x_cm,cop_y_cm,cop_y_mm\n1,2,3,4\n5,6,7,8\n")
    assert table.find_column(name) == index
