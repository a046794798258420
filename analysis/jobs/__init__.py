"""The job queue, its worker and the periodic tasks."""
