from argparse import ArgumentParser
from typing import Any

from django.core.files.storage import default_storage
from django.core.management import BaseCommand

from clinic.stored_files import find_unreferenced_files


class Command(BaseCommand):
    help = "List the stored exam and model files that no row refers to. With --confirm, delete them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--confirm", action="store_true", help="Delete the files that are listed.")

    def handle(self, *args: Any, confirm: bool, **options: Any) -> None:
        names = find_unreferenced_files(["exams", "models"])
        for name in names:
            self.stdout.write(name)
            if confirm:
                default_storage.delete(name)
        if confirm or not names:
            self.stdout.write(f"Deleted {len(names):,} unreferenced files.")
        else:
            self.stdout.write(
                f"{len(names):,} files have no row. If this database is the only one that uses the storage, "
                "run the command again with --confirm to delete them."
            )
