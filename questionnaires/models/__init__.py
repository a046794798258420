from questionnaires.models.instrument_versions import Wording
from questionnaires.models.invitations import Invitation
from questionnaires.models.responses import Response

__all__ = ["Invitation", "Response", "Wording"]
