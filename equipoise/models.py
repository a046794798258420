from equipoise.integrations.redcap.models import ImportedEpisode, RedcapImport

__all__ = ["ImportedEpisode", "RedcapImport"]
