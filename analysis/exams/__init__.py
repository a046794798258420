"""Posturography exams: uploads, device profiles, reports and history."""
