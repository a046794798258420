"""The project as users get it: installed into a clean environment, and run from another folder."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from analysis.posturography.readers import SourceFile
from tests.system.install import Clinician

pytestmark = pytest.mark.packaging
PROJECT = Path(__file__).parents[2]


def run_uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)


@pytest.fixture(params=["wheel", "git"])
def programs(request, tmp_path):
    source = f"git+{PROJECT.as_uri()}"
    if request.param == "wheel":
        run_uv("build", "--wheel", "--out-dir", tmp_path, PROJECT)
        (source,) = tmp_path.glob("*.whl")
    run_uv("venv", "--python", sys.executable, tmp_path / "env")
    run_uv(
        "pip", "install", "--python", tmp_path / "env", "--constraint", PROJECT / "requirements.txt", source
    )
    return tmp_path / "env" / "bin"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """The first install simulates the demo clinic, and the second opens it."""
    return tmp_path_factory.mktemp("data")


def test_an_installed_copy_serves_the_demo_and_finishes_a_job(programs, data, new_install):
    install = new_install(programs=programs, EQUIPOISE_DATA_DIR=str(data))
    install.serve("demo")
    clinician = Clinician(install.base_url).sign_in("clinician", install.read_demo_password())

    samples = (data / "demo/samples/SOT at 170 cm").iterdir()
    files = [SourceFile(path.name, path.read_bytes()) for path in samples]
    page = clinician.wait_for_result_page(
        clinician.upload(clinician.register(f"Installed {programs.parents[1].name}"), files)
    )

    assert "Simulated patients" in page
    assert page.count("data-cause=") == 4
    assets = set(re.findall(r'"(/static/[^"]+)"', page))
    assert {"/static/css/equipoise.css", "/static/plotly/plotly.min.js"} <= assets
    assert all(clinician.get(asset).content for asset in assets)
