import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from questionnaires.instruments import (
    LEVELS,
    QuestionnaireError,
    load_default_instruments,
    load_instrument,
    validate_answers,
)


def build_custom_document(part="patient"):
    return load_default_instruments()[part].model_dump(mode="json", exclude_defaults=True) | {
        "name": "our-clinic"
    }


def build_modified_file(item_id, part="patient", drop=False, **changes):
    document = build_custom_document(part)
    for section in document["sections"]:
        for item in section["items"]:
            if item["id"] == item_id:
                section["items"].remove(item) if drop else item.update(changes)
    return json.dumps(document).encode()


def test_the_counts_match_the_published_instruments():
    assert (
        len(load_default_instruments()["patient"].items),
        len(load_default_instruments()["witness"].items),
    ) == (86, 31)
    assert (
        sum(item_id.startswith("history_") for item_id in load_default_instruments()["history"].items) == 17
    )


@pytest.mark.parametrize("part", load_default_instruments().parts)
def test_a_copy_of_each_built_in_file_loads(part):
    assert (
        load_instrument(json.dumps(build_custom_document(part)).encode("utf-16")).items
        == load_default_instruments()[part].items
    )


def test_the_short_form_keeps_the_order_and_takes_extra_items():
    def list_ids(**options):
        return [
            item.id
            for section in load_default_instruments()["witness"].select_sections(**options)
            for item in section.items
        ]

    assert list_ids(short=True, extra_ids={"pallor"})[:2] == ["pallor", "head_turning"]
    assert list_ids(short=True) == [
        item_id for item_id in list_ids() if load_default_instruments().items[item_id].short
    ]


def test_options_follow_the_kind_of_event_and_the_respondent():
    jerking, murmur = (
        load_default_instruments().items["limb_jerking"],
        load_default_instruments().items["murmur"],
    )
    assert jerking.list_options(witness=True) == [("yes", "Yes"), ("no", "No"), ("unknown", "Did not see")]
    assert [value for value, _ in jerking.list_options(recurrent=True)] == [*LEVELS, "unknown"]
    assert murmur.list_options(recurrent=True) == [("yes", "Yes"), ("no", "No"), ("unknown", "Don't know")]


def test_no_unknown_and_not_asked_stay_apart():
    answers = {"deja_vu": " NO ", "provoked": "Unknown", "from_sleep": None}
    assert validate_answers(load_default_instruments().items, answers) == {
        "deja_vu": "no",
        "provoked": "unknown",
    }


def test_every_bad_answer_is_named():
    with pytest.raises(QuestionnaireError) as caught:
        validate_answers(load_default_instruments().items, {"dejavu": "yes", "provoked": "maybe"})
    assert caught.value.problems[0] == "unknown id 'dejavu' (did you mean 'deja_vu'?)"
    assert caught.value.problems[1].startswith("'provoked' cannot be 'maybe'")


def test_a_clinic_may_reword_and_drop_what_the_rules_do_not_read():
    assert (
        load_instrument(build_modified_file("deja_vu", text="Seen it before?")).items["deja_vu"].text
        == "Seen it before?"
    )
    assert len(load_instrument(build_modified_file("spinning", drop=True)).items) == 85


OTHER_CHOICES = [{"value": "short", "label": "Short"}, {"value": "long", "label": "Long"}]
BAD_FILES = {
    "'deja_vu' is missing": build_modified_file("deja_vu", drop=True),
    "'deja_vu' must stay of type 'symptom'": build_modified_file(
        "deja_vu", type="choice", choices=OTHER_CHOICES
    ),
    "'duration' must keep the choices seconds": build_modified_file("duration", choices=OTHER_CHOICES),
    "'qtc_ms' must keep the range 150 to 900 ms": build_modified_file("qtc_ms", "clinician", unit="s"),
    "'murmur' must stay on the short form": build_modified_file("murmur", "clinician", short=False),
    "'deja_vu' appears more than once": build_modified_file("spinning", id="deja_vu"),
    "'murmur' is in both": build_modified_file("spinning", id="murmur"),
    "'warning' > items > 'spinning' > text: String should have at least": build_modified_file(
        "spinning", text=" "
    ),
    "'spinning' > colour: Extra inputs": build_modified_file("spinning", colour="red"),
    "'spinning': a number needs a minimum": build_modified_file("spinning", type="number"),
    "kept for the built-in": build_modified_file("spinning", text="New").replace(
        b"our-clinic", b"equipoise-patient"
    ),
    "control characters": build_modified_file("spinning", text="a\0b"),
    "limit of 500": build_modified_file("spinning", choices=[{}] * 501),
    "name: Field required": b"{}",
    "limit of 1,000,000 bytes": b" " * 1_000_001,
    "limit of 10 levels": b'{"a":' * 11 + b"1" + b"}" * 11,
    "nested more deeply": b"[" * 200_000,
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_instrument_is_refused_with_the_place_and_cause(message):
    with pytest.raises(QuestionnaireError, match=message):
        load_instrument(BAD_FILES[message])


any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["id", "items", "x"]), inner),
    max_leaves=6,
)


@settings(max_examples=150)
@given(st.sampled_from(["id", "type", "choices", "minimum", "text", "short"]), any_json)
def test_any_value_in_an_item_loads_or_is_refused_cleanly(key, value):
    with suppress(QuestionnaireError):
        assert len(load_instrument(build_modified_file("pallor", "witness", **{key: value})).items) == 31


def test_a_type_or_part_may_be_typed_in_any_case():
    custom = load_default_instruments()["witness"]
    retyped = custom.model_dump_json().replace('"symptom"', '" Symptom"').replace('"witness"', '"WITNESS"')
    assert load_instrument(retyped.encode()).model_dump() == custom.model_dump()
