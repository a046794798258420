"""Job handlers. Only workers import these modules."""
