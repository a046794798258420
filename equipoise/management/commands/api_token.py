from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError

from analysis.errors import InputError
from clinic.permissions import Action
from clinic.services.tokens import DEFAULT_DAYS, issue_token
from equipoise.cli.membership import resolve_member


class Command(BaseCommand):
    help = "Make an API token that acts as this user, and print it. It cannot be shown again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--name", default="Command line", help="What will use the token.")
        parser.add_argument("--days", type=int, default=DEFAULT_DAYS)
        parser.add_argument("--clinic", help="Its name or id. Needed if the user works in more than one.")

    def handle(self, *args: Any, username: str, name: str, days: int, clinic: str | None, **_: Any) -> None:
        try:
            member = resolve_member(Action.READ_EVIDENCE, username, clinic)
            self.stdout.write(issue_token(member, name, days)[1])
        except InputError as error:
            raise CommandError(str(error)) from error
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from error
