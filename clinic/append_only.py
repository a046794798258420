"""Database triggers that reject any update or deletion of an audit event."""

from django.db.backends.base.base import BaseDatabaseWrapper

_ERROR_MESSAGE = "'The audit log is append-only.'"
_ABORT = f"BEGIN SELECT RAISE(ABORT, {_ERROR_MESSAGE}); END"

_INSTALL = {
    "sqlite": [
        f"CREATE TRIGGER audit_no_update BEFORE UPDATE ON clinic_auditevent {_ABORT}",
        f"CREATE TRIGGER audit_no_delete BEFORE DELETE ON clinic_auditevent {_ABORT}",
        # INSERT OR REPLACE removes a row without firing the delete trigger.
        "CREATE TRIGGER audit_no_replace BEFORE INSERT ON clinic_auditevent "  # noqa: S608
        f"WHEN EXISTS (SELECT 1 FROM clinic_auditevent WHERE id = NEW.id) {_ABORT}",
    ],
    "postgresql": [
        "CREATE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = {_ERROR_MESSAGE}; END $$",
        "CREATE TRIGGER audit_no_change BEFORE UPDATE OR DELETE ON clinic_auditevent "
        "FOR EACH ROW EXECUTE FUNCTION audit_refuse()",
        "CREATE TRIGGER audit_no_truncate BEFORE TRUNCATE ON clinic_auditevent "
        "EXECUTE FUNCTION audit_refuse()",
    ],
}
_REMOVE = {
    "sqlite": [f"DROP TRIGGER IF EXISTS audit_no_{verb}" for verb in ("update", "delete", "replace")],
    "postgresql": ["DROP FUNCTION IF EXISTS audit_refuse CASCADE"],
}


def _execute_statements(connection: BaseDatabaseWrapper, statements: dict[str, list[str]]) -> None:
    with connection.cursor() as cursor:
        for statement in statements[connection.vendor]:
            cursor.execute(statement)


def install_triggers(connection: BaseDatabaseWrapper) -> None:
    _execute_statements(connection, _INSTALL)


def remove_triggers(connection: BaseDatabaseWrapper) -> None:
    _execute_statements(connection, _REMOVE)
