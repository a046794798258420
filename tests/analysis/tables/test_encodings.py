import pytest

from analysis.tables import EncodingError, TableError, read_table
from tests.analysis.tables.file_variants import read_signal_table

NAMES = {
    "cp1252": "José Åsa Müller Núñez O’Néill Lebœuf",
    "cp1250": "Wręczyca Núńez Źrebak Šťastný Szőke",
    "cp1251": "Иванов Пётр Ли",
    "cp1253": "Γιώργος",
    "cp1254": "Yılmaz Şahin Doğan",
    "cp1257": "Bērziņš Kalējs",
    "mac_roman": "Müller",
    "cp850": "Müller",
}


def build_list(name, encoding):
    return f"number,name\n1,{name}\n".encode(encoding)


@pytest.mark.parametrize("encoding", NAMES)
def test_a_legacy_encoding_must_be_stated(encoding):
    for name in NAMES[encoding].split():
        with pytest.raises(EncodingError, match="--encoding"):
            read_table("a", build_list(name, encoding))
        assert read_table("a", build_list(name, encoding), encoding)["name"].tolist() == [name]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_needs_no_encoding_and_overrides_one(encoding):
    for name in " ".join(NAMES.values()).split():
        for stated_encoding in ("", "cp1252", "cp1251"):
            assert read_table("a", build_list(name, encoding), stated_encoding)["name"].tolist() == [name]


def test_an_encoding_that_does_not_fit_is_named():
    with pytest.raises(EncodingError, match="nor “nonsense”"):
        read_table("a", build_list("José", "cp1252"), "nonsense")


def test_a_recording_takes_the_same_option():
    data = "x (µm),y (µm)\n1,2\n3,4\n".encode("cp1252")
    with pytest.raises(EncodingError):
        read_signal_table("a", data)
    assert read_signal_table("a", data, "cp1252").units == ["µm", "µm"]


def test_nul_bytes_are_refused():
    with pytest.raises(TableError, match="NUL bytes"):
        read_table("a", b"a,b\n1,2\n\0\0")
