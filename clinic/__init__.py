"""Users, clinics, roles, patients, episodes, confirmed diagnoses and the audit log."""
