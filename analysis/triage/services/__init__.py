"""Keeps a blackout episode's result consistent with its forms."""
