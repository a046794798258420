"""Questionnaire instruments, responses and invitations."""
