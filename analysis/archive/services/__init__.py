"""Services for importing an archive of exams."""
