"""Text decoding. A legacy encoding is never detected: Núñez and Núńez can be the same bytes."""

import math

from analysis.tables.errors import EncodingError, TableError, quote_cell

# The choices that pages offer. Commands accept any codec name.
ENCODINGS = {
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1257": "Baltic",
    "cp1254": "Turkish",
    "cp1253": "Greek",
    "cp1251": "Cyrillic",
    "mac_roman": "Macintosh",
    "cp850": "MS-DOS",
}

_UNICODE_ENCODINGS = ("ascii", "utf_8", "utf_16", "utf_32")


def decode_text(name: str, data: bytes, encoding: str = "") -> str:
    """Decode `data` as Unicode or, if it is not Unicode, as `encoding`."""
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=[*_UNICODE_ENCODINGS, encoding], threshold=math.inf).best()
    if match is None:
        cause = (
            f"the file is not Unicode text{f', nor {quote_cell(encoding)}' if encoding else ''}. "
            "State its encoding, on the page or with --encoding (such as cp1252 for Western European or "
            "cp1250 for Central European), or save it as “CSV UTF-8” or as an Excel workbook."
        )
        raise EncodingError(name, cause)
    text = str(match).removeprefix("\ufeff")
    if "\0" in text:
        raise TableError(name, "the file holds NUL bytes, so it is not text, or it is damaged.")
    return text
