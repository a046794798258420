"""Export of pseudonymised research tables and of original uploads."""
