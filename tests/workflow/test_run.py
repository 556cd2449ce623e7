"""``simlib run``: top-ups, awkward folders, removed experiments and clusters."""

import shlex
from dataclasses import replace

import pytest

import simlib


def test_a_top_up_fits_only_what_is_new_and_gives_the_tables_of_one_run(project, reference):
    """It also runs on one core where the reference had eight, and in a folder of any name."""
    out = project.folder / '{a} "b" <c>; $(d)'
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    project.edit("replicates: 120", "replicates: 60")
    project.simlib("--out", out, "--cores", "1", "--", "aggregate")
    first = project.fits
    project.edit("replicates: 60", "replicates: 120")
    output = project.simlib("--out", out, "--cores", "1")
    assert (project.fits - first) / first == pytest.approx(70 / 60, abs=0.03)
    assert project.tables(out) == reference.tables()
    assert str(out / "report.html") in output and "jobs done" in output
    assert (out / "notes.txt").read_text() == "mine"


def test_a_removed_experiment_leaves_the_report_and_the_results(finished):
    assert "lucky" in (finished.results / "report.html").read_text()
    finished.study.write_text(finished.study.read_text().partition("  lucky")[0])
    fits = finished.fits
    assert "lucky" not in finished.simlib()
    assert "lucky" not in (finished.results / "report.html").read_text()
    results = simlib.load(finished.results)
    assert list(results) == list(results.claims["experiment"].unique()) == ["sine"]
    assert finished.fits == fits


def test_cluster_jobs_give_the_same_tables_and_never_read_the_study(project, reference):
    pytest.importorskip("snakemake_executor_plugin_cluster_generic")
    # That plug-in misquotes a working directory with both ' and $ in it.
    project = replace(project, folder=project.folder.rename(project.folder.with_name("my work")))
    submit = project.folder.parent / "submit"
    spoil = f"echo [ > {shlex.quote(str(project.study))}"
    submit.write_text(f'#!/bin/sh\n{spoil}\nsh "$1" >&2\necho 1\n')
    submit.chmod(0o755)
    cluster = ["--executor", "cluster-generic", "--cluster-generic-submit-cmd", submit]
    cluster += ["--seconds-between-status-checks", "1"]
    project.snakemake("aggregate", "--jobs", "2", *cluster, "--config", "only=lucky (é)")
    tables = {name: table for name, table in project.tables().items() if "lucky" in name}
    assert tables == {name: table for name, table in reference.tables().items() if "lucky" in name}
    assert project.study.read_text() == "[\n" and not (project.results / "sine").exists()
