"""Bulk import of an archive of exams."""
