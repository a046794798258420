"""The science packages, and the exams, jobs and assessments that are built on them."""
