"""simlib as installed outside the checkout. Its dependencies are this environment's."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PIP = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation"]
KERNEL = """\
from simlib.installed_kernel import double
assert double(2.0) == 4.0
print(len(double.stats.cache_hits))
"""


def call(*arguments, **options):
    done = subprocess.run(arguments, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def python_of(site, folder, **variables):
    """Runs Python in `folder`, with the simlib of `site` ahead of the checkout's."""
    environment = {**os.environ, "PYTHONPATH": str(site), **variables}
    environment.pop("NUMBA_CACHE_DIR", None)

    def python(*arguments):
        return call(sys.executable, *arguments, cwd=folder, env=environment)

    assert python("-c", "import simlib; print(simlib.__file__)").startswith(str(site))
    return python


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture
def site(wheel, tmp_path):
    call(*PIP, "--no-compile", "--target", tmp_path / "my site", wheel)
    return tmp_path / "my site"


def test_the_wheel_holds_the_whole_package_and_workflow_and_no_cache(wheel):
    def files(*folders):
        paths = [path for folder in folders for path in (ROOT / folder).rglob("*")]
        return [p.relative_to(ROOT) for p in paths if p.is_file() and "__pycache__" not in p.parts]

    bundled = [Path("Snakefile"), *files("workflow", "profiles")]
    expected = {*files("simlib"), *("simlib/_bundled" / path for path in bundled)}
    with zipfile.ZipFile(wheel) as archive:
        assert {Path(name) for name in archive.namelist() if ".dist-info" not in name} == expected


def test_the_workflow_runs_from_a_wheel(site, tmp_path):
    python = python_of(site, tmp_path)
    study = "replicates: 50\nexperiments: {luck: {kind: selection_bias, candidates: [1, 2]}}"
    (tmp_path / "my.yaml").write_text(study)
    said = python(site / "bin" / "simlib", "run", "my.yaml", "--cores", "1")
    assert "report.html" in said
    assert "luck" in (tmp_path / "results" / "my" / "report.html").read_text()


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this copy is not a git repository")
def test_init_and_check_work_from_a_git_url(tmp_path):
    call(*PIP, "--no-compile", "--target", tmp_path / "site", f"git+{ROOT.as_uri()}")
    python = python_of(tmp_path / "site", tmp_path)
    python("-m", "simlib", "init", "practitioner")
    assert "fits" in python("-m", "simlib", "check", "practitioner.yaml")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere XDG_CACHE_HOME is not honoured")
def test_a_kernel_is_compiled_once_where_the_install_cannot_be_written(site, tmp_path):
    package = site / "simlib"
    source = "from simlib.compiled import kernel\n@kernel\ndef double(x): return 2 * x\n"
    (package / "installed_kernel.py").write_text(source)
    # Permissions do not stop root. A file in the place of the cache's folder stops anyone.
    shutil.rmtree(package / "__pycache__", ignore_errors=True)
    (package / "__pycache__").touch()
    python = python_of(site, tmp_path, XDG_CACHE_HOME=str(tmp_path / "cache"))
    assert [python("-c", KERNEL) for _ in range(2)] == ["0\n", "1\n"]
    assert list((tmp_path / "cache").rglob("*double*.nbi"))
