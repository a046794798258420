"""REDCap integration: export of a data dictionary, and import of records."""
