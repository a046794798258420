"""A sample archive and patient list, with duplicate, unmatched and unreadable files."""

from datetime import date
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from analysis.posturography.readers.writers import format_neurocom_name, write_neurocom
from analysis.posturography.simulation import simulate_sot
from analysis.spreadsheet import CSV_ENCODING
from equipoise.demo.staff import Staff

PATIENT_LIST = """\
Hospital number,File code,Family name,Given name,Date of birth,Sex,Height (cm)
0070001,701,Poplar,Nadia,1968-04-17,female,165
0070002,702,Sycamore,Tomás,1975-09-02,male,178
0070003,703,Walnut,Ruth,1959-12-30,female,165
"""
# Each exam's directory, file code, date, phenotype and seed.
EXAMS = (
    ("2017", "701", date(2017, 3, 14), "vestibular", 7001),
    ("2018", "701", date(2018, 1, 23), "healthy", 7002),
    ("2021", "702", date(2021, 6, 29), "brain_injury", 7003),
    ("2021", "703", date(2021, 7, 15), "brain_injury", 7003),  # Another patient's signals.
    ("2022", "799", date(2022, 2, 18), "healthy", 7004),  # Not in the list.
    ("old laptop", "701", date(2017, 3, 14), "vestibular", 7001),  # A copy.
)


def populate(staff: Staff, samples_directory: Path) -> None:
    (samples_directory / "archive-patients.csv").write_text(PATIENT_LIST, encoding=CSV_ENCODING)
    with ZipFile(samples_directory / "archive.zip", "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for directory, code, day, patient, seed in EXAMS:
            for recording in simulate_sot(patient, seed=seed, height_cm=178 if seed == 7003 else 165):
                name = format_neurocom_name(recording, subject=code, date=day, study="SIMULATED")
                archive.writestr(f"{directory}/{name}", write_neurocom(recording))
        archive.writestr("2019/SOT___1___SIMULATED___702___5-20-2019___1___1.csv", "")
