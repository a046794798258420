from functools import lru_cache

from django.db import models

from clinic.models import ClinicRecord
from questionnaires.instruments import Instrument

_parse_instrument = lru_cache(maxsize=64)(Instrument.model_validate_json)


class Wording(ClinicRecord):
    """A stored instrument version. Built-in ones are stored too, so responses survive a release's changes."""

    key = models.CharField(max_length=70)
    part = models.CharField(max_length=20)
    document = models.TextField()
    replaces_built_in = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["clinic", "key"], name="one_wording_per_version"),
            models.UniqueConstraint(
                fields=["clinic", "part"],
                condition=models.Q(replaces_built_in=True),
                name="one_own_wording_per_part",
            ),
        ]

    def __str__(self) -> str:
        return self.key

    @property
    def instrument(self) -> Instrument:
        return _parse_instrument(self.document)
