from importlib import import_module

from django.apps import AppConfig


class AnalysisConfig(AppConfig):
    name = "analysis"

    def ready(self) -> None:
        from analysis.exams.pathway import BalancePathway
        from analysis.pathways import register_pathway
        from analysis.triage.pathway import BlackoutPathway

        register_pathway(BlackoutPathway())
        register_pathway(BalancePathway())
        for package in ("triage", "exams", "archive", "registry"):
            import_module(f"analysis.{package}.receivers")
