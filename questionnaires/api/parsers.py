"""Request parsers with size limits. A JSON body has the same limits as an instrument file."""

from collections.abc import Mapping
from typing import IO, Any

from django.conf import settings
from rest_framework.exceptions import ParseError
from rest_framework.parsers import BaseParser, MultiPartParser

from clinic.api.errors import TooLarge
from questionnaires.instruments import MAX_BYTES, QuestionnaireError, parse_json


def _check_content_length(context: Any, max_bytes: int) -> None:
    if int(context["request"].META["CONTENT_LENGTH"]) > max_bytes:
        raise TooLarge(f"The body is larger than the limit of {max_bytes:,} bytes.")


class JSONParser(BaseParser):
    media_type = "application/json"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        _check_content_length(parser_context, MAX_BYTES)
        try:
            return parse_json(stream.read(), subject="it")
        except QuestionnaireError as error:
            raise ParseError(f"The body cannot be read: {error}.") from error


class UploadParser(MultiPartParser):
    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        _check_content_length(parser_context, settings.API_MAX_UPLOAD_BYTES)
        return super().parse(stream, media_type, parser_context)
