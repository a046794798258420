from django.apps import AppConfig


class EquipoiseConfig(AppConfig):
    name = "equipoise"

    def ready(self) -> None:
        from equipoise import celery  # noqa: F401
        from equipoise.integrations.redcap import retention  # noqa: F401 - it connects a receiver.
