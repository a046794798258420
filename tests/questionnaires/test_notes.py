import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from questionnaires.notes import merge_notes

texts = st.lists(st.sampled_from(["", "a", "b", "c", "d", "e"]), max_size=6).map("\n".join).map(str.strip)


@pytest.mark.parametrize(
    ("base", "stored", "edited", "expected"),
    [
        ("", "Pale.", "No jerks.", "Pale.\n\nNo jerks."),
        ("", "No", "Normal pulse", "No\n\nNormal pulse"),
        ("", "No jerks", "jerks", "No jerks\n\njerks"),
        ("Fell.", "Fell.\nPale.", "Fell.\nSweaty.", "Fell.\nPale.\n\nSweaty."),
        ("Fell.", "Fell. Pale.", "Fell. Sweaty.", "Fell. Pale.\n\nFell. Sweaty."),
        ("Found", "Pale.\n\nFound", "Found by Zoë.", "Pale.\n\nFound by Zoë."),
        ("Found", "Found\n\nPale.", "Found by Zoë.", "Found by Zoë.\n\nPale."),
        ("Jerks?\nPain?", "Jerks?\nNo\nPain?", "Jerks?\nPain?\nNo", "Jerks?\nNo\nPain?\nNo"),
        ("Wrong.", "Wrong.\nPale.", "", "Pale."),
        ("Fell.", "", "Fell.\nPale.", "Pale."),
        ("", "Pain absent", "Pain", "Pain absent\n\nPain"),
        ("", "Pain?\nYes\nJerks?\nNo", "Pain?\nNo", "Pain?\nYes\nJerks?\nNo\n\nPain?\nNo"),
        ("Fell.\nPale.", "Fell.\nPale.\nSweaty.", "Fell.\n\nPale.", "Fell.\n\nPale.\nSweaty."),
    ],
)
def test_merged_text(base, stored, edited, expected):
    assert merge_notes(base, stored, edited) == expected


@pytest.mark.parametrize(
    ("base", "stored", "edited"),
    [
        ("Fell.", "Fell. Pale. Sweaty.", "Fell. Pale."),
        ("Fell.\n\nWrong.", "Fell.\n\nPale.", "Fell."),
        ("Wrong.\n\nFell.", "Dizzy.\nFell.\nPale.", "Wrong.\nDizzy.\nFell.\n\nPale."),
        ("Wrong.\n\nUnsure.", "Fell.\n\nPale.", "Wrong.\n\nUnsure.\nFell.\n\nPale."),
    ],
)
def test_a_retry_after_a_colleagues_edit_changes_nothing(base, stored, edited):
    assert merge_notes(base, stored, edited) == stored


@settings(max_examples=300)
@given(texts, texts, texts)
def test_no_new_line_is_lost(base, stored, edited):
    new_lines = {*stored.split(), *edited.split()} - set(base.split())
    assert new_lines <= set(merge_notes(base, stored, edited).split())


@given(texts, st.sampled_from([" ", "\n", "\n\n"]), st.sampled_from([" ", "\n", "\n\n"]))
def test_retrying_an_addition_changes_nothing(base, stored_separator, edited_separator):
    stored, edited = f"{base}{stored_separator}x".strip(), f"{base}{edited_separator}y\nz".strip()
    merged = merge_notes(base, stored, edited)
    assert merge_notes(base, merged, edited) == merged
