"""Stored results and their reviews, for every pathway."""
