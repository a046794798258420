"""Pagination without COUNT, which costs more than the page query in a large clinic."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from django import forms
from django.core.exceptions import BadRequest, ValidationError
from django.http import HttpRequest

PAGE_SIZE = 25
_PAGE_NUMBER = forms.IntegerField(min_value=1, max_value=1_000_000, required=False)


class Sliceable(Protocol):
    def __getitem__(self, page: slice, /) -> Iterable[Any]: ...


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    number: int
    has_next: bool


def paginate_rows(request: HttpRequest, rows: Sliceable) -> Page:
    try:
        number = _PAGE_NUMBER.clean(request.GET.get("page")) or 1
    except ValidationError as error:
        raise BadRequest from error
    fetched = list(rows[(number - 1) * PAGE_SIZE : number * PAGE_SIZE + 1])
    return Page(fetched[:PAGE_SIZE], number, has_next=len(fetched) > PAGE_SIZE)
