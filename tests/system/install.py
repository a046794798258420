"""An install that runs as real processes on loopback, and an HTTP client for it."""

import os
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psycopg2
import requests

from tests.support.credentials import PASSWORD

TIMEOUT_SECONDS = 240


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(predicate):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := predicate()):
        assert time.monotonic() < deadline, f"{predicate} was not true within {TIMEOUT_SECONDS} s."
        time.sleep(0.05)
    return result


@contextmanager
def create_scratch_database(server):
    """Yield the URL of a new, empty database on the PostgreSQL `server`."""
    name = f"equipoise_scratch_{uuid.uuid4().hex}"
    with closing(psycopg2.connect(server)) as connection:
        connection.autocommit = True
        connection.cursor().execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(server)._replace(path=name).geturl()
        finally:
            connection.cursor().execute(f"DROP DATABASE {name} WITH (FORCE)")


class Install:
    """Run executables from the directory `programs`, with `directory` as the working directory."""

    def __init__(self, directory, programs=None, **environment):
        directory.mkdir(exist_ok=True)
        self.directory = directory
        self.port = find_free_port()
        self.base_url = f"http://127.0.0.1:{self.port}"
        self.processes = []
        excluded_prefixes = ("EQUIPOISE_", "DATABASE_URL", "REDIS_URL", "PYTHONPATH")
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith(excluded_prefixes)
        } | {
            "PATH": f"{programs or Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "DJANGO_SETTINGS_MODULE": "equipoise.settings",
            "EQUIPOISE_DATA_DIR": str(directory / "data"),
            "EQUIPOISE_JOB_LEASE_SECONDS": "4",
            **environment,
        }

    @property
    def log(self):
        return (self.directory / "log").read_text()

    def run(self, *command, check=True):
        completed = subprocess.run(
            command, env=self.environment, cwd=self.directory, capture_output=True, text=True
        )
        assert not (check and completed.returncode), completed.stderr
        return completed

    def start(self, *command):
        with (self.directory / "log").open("a") as log:
            process = subprocess.Popen(
                command,
                env=self.environment,
                cwd=self.directory,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        return process

    def serve(self, command="serve"):
        server = self.start("equipoise", command, "--port", str(self.port))
        self.wait_until_healthy(server)
        return server

    def read_demo_password(self):
        return wait_until(lambda: re.search(r"Password: (\S+)", self.log))[1]

    def wait_until_healthy(self, server):
        def is_healthy():
            assert server.poll() is None, self.log
            with suppress(requests.ConnectionError):
                return requests.get(f"{self.base_url}/healthz").ok

        wait_until(is_healthy)

    def stop(self):
        for process in reversed(self.processes):
            process.terminate()
        for process in self.processes:
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)

    def query(self, query):
        url = self.environment.get("DATABASE_URL")
        database = (
            psycopg2.connect(url) if url else sqlite3.connect(next(self.directory.rglob("equipoise.sqlite3")))
        )
        with closing(database):
            cursor = database.cursor()
            cursor.execute(query)
            return cursor.fetchall()

    def await_jobs(self):
        wait_until(lambda: not self.query("SELECT 1 FROM analysis_job WHERE state IN ('waiting', 'running')"))

    def create_first_clinician(self):
        path = re.search(r"/set-up/\S+", self.run("django-admin", "set_up_link").stdout)[0]
        clinician = Clinician(self.base_url)
        details = {"clinic_name": "Clinic", "first_name": "Test", "last_name": "User", "username": "founder"}
        clinician.submit(path, **details, roles="clinician", new_password1=PASSWORD, new_password2=PASSWORD)
        return clinician


class Clinician:
    def __init__(self, base_url):
        self.base_url = base_url
        self.session = requests.Session()

    def get(self, path):
        response = self.session.get(self.base_url + path)
        response.raise_for_status()
        return response

    def submit(self, path, files=None, **fields):
        """Post `fields` and `files` to `path`, and return the redirect's location."""
        if "csrftoken" not in self.session.cookies:
            self.get(path)
        fields["csrfmiddlewaretoken"] = self.session.cookies["csrftoken"]
        response = self.session.post(self.base_url + path, fields, files=files, allow_redirects=False)
        assert response.is_redirect, response.text
        return response.headers["Location"]

    def sign_in(self, username="founder", password=PASSWORD):
        self.submit("/accounts/login/", login=username, password=password)
        return self

    def register(self, family_name, age=30, **details):
        return self.submit("/patients/new/", family_name=family_name, estimated_age=age, **details)

    def upload(self, patient, files):
        parts = [("files", (file.name, file.data)) for file in files]
        return self.submit(f"{patient}balance/upload/", parts, height_cm=170)

    def wait_for_result_page(self, exam):
        return wait_until(lambda: (page := self.get(exam)).history and page.text)
