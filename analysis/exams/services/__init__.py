"""Services that store, correct and load balance exams."""
