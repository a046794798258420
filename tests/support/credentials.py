"""The test password, importable without setting up Django."""

PASSWORD = "a long test password"
