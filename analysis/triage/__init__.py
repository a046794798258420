"""Episodes that are assessed from answers to questionnaires."""
