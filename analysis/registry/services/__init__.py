"""Services for cohorts, training, the model lifecycle, scoring and monitoring."""
