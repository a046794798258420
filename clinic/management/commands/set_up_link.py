from typing import Any

from django.core.management import BaseCommand, CommandError

from clinic.links import build_set_up_path, get_public_url
from clinic.models import User


class Command(BaseCommand):
    help = "Print the link that creates the first clinic and its administrator."

    def handle(self, *args: Any, **options: Any) -> None:
        if User.objects.exists():
            raise CommandError("This install is set up already. Use recover_administrator to get back in.")
        self.stdout.write(get_public_url() + build_set_up_path())
