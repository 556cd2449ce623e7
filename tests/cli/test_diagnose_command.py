from pathlib import Path

from simlib.study.reader import read_study


def test_diagnose_saves_the_study_that_was_asked_for_and_runs_it_in_place(command, monkeypatch):
    runs = []
    monkeypatch.setattr("simlib.cli.diagnose.run_study", lambda *given: runs.append(given) or 1)
    command("init", "practitioner")
    line = "diagnose practitioner.csv --target rent --features area age --model sklearn.svm.SVR"
    outcome = command(*line.split(), "--out", "my rents", "--cores", 2)
    ((study, out, cores, *_),) = runs
    assert (outcome.status, out.resolve(), cores) == (1, Path("my rents").resolve(), 2)
    assert str(study) in outcome.out
    experiment = read_study(study).study.experiments["diagnosis"]
    assert (experiment.data.target, experiment.data.features) == ("rent", ["area", "age"])
    assert "sklearn.svm.SVR" in [model.estimator for model in experiment.models.values()]
