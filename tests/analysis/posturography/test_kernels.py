"""Import cost and cache location of the kernels. Each test needs a new process."""

import os
import subprocess
import sys

import pytest


def run_python(code, **options):
    return subprocess.run(
        [sys.executable, "-c", code], check=True, capture_output=True, text=True, **options
    ).stdout


def test_reading_files_loads_no_compiler():
    assert "'numba'" not in run_python("import sys, analysis.posturography.readers; print(list(sys.modules))")


def test_importing_compiles_nothing_and_loads_no_slow_library():
    code = """
import sys, analysis.posturography.apen
from analysis.posturography.kernels import matching, sifting
slow = {"antropy", "PyEMD", "scipy.signal"} & set(sys.modules)
print(sifting.sift.signatures, matching.count_matches.signatures, slow)
"""
    assert run_python(code) == "[] [] set()\n"


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache is found through XDG_CACHE_HOME")
@pytest.mark.parametrize(("user_cache", "hits"), [("cache", 1), ("__pycache__/cache", 0)])
def test_a_kernel_runs_where_the_install_cannot_be_written_to(tmp_path, user_cache, hits):
    (tmp_path / "installed.py").write_text(
        "from analysis.posturography.kernels import "
        "compile_kernel\n@compile_kernel\ndef double(x):\n    return 2 * x\n"
    )
    # A file at the directory's path blocks writes even by root, unlike permissions.
    (tmp_path / "__pycache__").touch()
    environment = {**os.environ, "PYTHONPATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / user_cache)}
    environment.pop("NUMBA_CACHE_DIR", None)
    code = "from installed import double; print(double(21), len(double.stats.cache_hits))"
    assert [run_python(code, env=environment) for _ in range(2)] == ["42 0\n", f"42 {hits}\n"]
