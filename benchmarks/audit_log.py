"""Benchmark the audit log's page on SQLite at each of `SIZES` events."""

from functools import partial

from benchmarks.installs import create_member, open_scratch_install
from benchmarks.timing import measure_cpu_seconds, print_heading, print_result

SIZES = (10_000, 2_000_000)

# One event every half minute, nearly all of them one user's views: the hardest case for a filter.
FILL = """
WITH RECURSIVE n(i) AS (SELECT %s UNION ALL SELECT i + 1 FROM n WHERE i < %s)
INSERT INTO clinic_auditevent (at, clinic_id, user_id, verb, subject, patient_id, detail)
SELECT datetime('2020-01-01', (i * 30) || ' seconds'), %s, %s,
       CASE WHEN i %% 100 = 0 AND i < 9000 THEN 'refusal' ELSE 'view' END, 'patient',
       CASE WHEN i %% 100 = 1 AND i < 9000 THEN %s ELSE printf('%%032x', i / 20) END, ''
FROM n
"""


def _measure_searches() -> None:
    from django.db import connection
    from django.test import Client
    from django.urls import reverse

    from clinic.models import Patient

    member = create_member("administrator", "administrator")
    patient = Patient.objects.create(clinic=member.clinic, number="N1")
    client = Client(headers={"Host": "localhost"})
    client.force_login(member.user)
    searches = {
        "newest events": {},
        "a page from the far end": {"before": 200},
        "a rare action by a busy user": {"user": member.user_id, "verb": "refusal"},
        "one day long ago": {"since": "2020-01-02", "until": "2020-01-02"},
        "who saw a record": {"number": "N1"},
        "one user's views of a record": {"number": "N1", "user": member.user_id, "verb": "view"},
    }

    def request_page(search: dict[str, object]) -> None:
        assert "Older" in client.post(reverse("audit_log"), search).text

    seconds: dict[str, list[float]] = {name: [] for name in searches}
    for start, end in zip((0, *SIZES), SIZES, strict=False):
        with connection.cursor() as cursor:
            cursor.execute(FILL, [start + 1, end, member.clinic_id.hex, member.user_id.hex, patient.pk.hex])
        for name, search in searches.items():
            seconds[name].append(measure_cpu_seconds(partial(request_page, search), repeats=5))
    print_heading(f"The audit log's page with {SIZES[1]:,} events, against {SIZES[0]:,}")
    for name, (small, large) in seconds.items():
        print_result(name, f"{large * 1000:.0f} ms, {large / small:.1f} times as long")


def main() -> None:
    with open_scratch_install():
        _measure_searches()


if __name__ == "__main__":
    main()
