from django.urls import reverse

from analysis.models import Assessment
from tests.support.benchmark_requests import Call, build_benchmark_requests, count_page_queries
from tests.support.large_clinic import (
    create_blackout_result,
    create_original_results,
    create_sot_result,
    populate_clinic,
)


def test_no_page_makes_more_queries_as_the_clinic_grows(clinician):
    originals = create_original_results(clinician, blackouts=2, exams=2, trials=1)
    populate_clinic(originals, patients=4, results=4)
    small = count_page_queries(clinician, build_benchmark_requests(clinician, originals))

    populate_clinic(originals, patients=300, results=120)
    large = count_page_queries(clinician, build_benchmark_requests(clinician, originals))

    assert Assessment.objects.count() == 128
    assert {name: (small[name], count) for name, count in large.items() if count > small[name]} == {}


def test_a_long_record_takes_no_more_queries_than_a_short_one(clinician, patient):
    pages = {name: [Call(reverse(name, args=[patient.pk]))] for name in ("patient", "balance:trend")}

    def count_queries_after(seeds):
        for seed in seeds:
            create_blackout_result(clinician, patient, seed)
            create_sot_result(clinician, patient, seed, trials=1)
        return count_page_queries(clinician, pages)

    assert count_queries_after([0, 1]) == count_queries_after([2, 3, 4])
