"""Backup of an install as one ZIP file, which restores onto SQLite or PostgreSQL."""
