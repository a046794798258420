from typing import Any

from django.core.management.commands import flush
from django.db import connections, transaction

from clinic.append_only import install_triggers, remove_triggers


class Command(flush.Command):
    """Run Django's `flush` with the audit log's append-only triggers removed."""

    def handle(self, **options: Any) -> None:
        connection = connections[options["database"]]
        with transaction.atomic(using=connection.alias):
            remove_triggers(connection)
            super().handle(**options)
            install_triggers(connection)
