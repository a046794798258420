from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError

from clinic.links import build_set_password_path, get_public_url
from clinic.services.accounts import recover_administrator


class Command(BaseCommand):
    help = "Unlock an administrator, remove their password and second factor, and print a set-password link."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, username: str, **options: Any) -> None:
        try:
            user = recover_administrator(username)
        except ValidationError as error:
            raise CommandError(error.messages[0]) from error
        self.stdout.write(get_public_url() + build_set_password_path(user))
