from django.apps import AppConfig


class ClinicConfig(AppConfig):
    name = "clinic"

    def ready(self) -> None:
        from clinic import checks, receivers, stored_files, time_zones  # noqa: F401

        stored_files.connect_file_deletion()
