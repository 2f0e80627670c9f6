import csv
from pathlib import Path

import pytest

from adapters.report.figure import ReportFigure, apply_style
from adapters.report.latex import escape_latex
from adapters.report.study_figures import render_files
from adapters.storage.output_directory import write_generated_files
from application.evaluation import Evaluation
from application.studies.results import VariantResults, build_outcome, compare_variants
from application.studies.settings import StudySettings
from tests.support.reporting import create_history, create_rows

NAME = r"=50% & $\input{x}"


def create_outcome(seed, last_test):
    """Return a run that stores only tests."""
    rows = [*create_rows("test", 100, "00"), *create_rows("test", 200, last_test)]
    run = create_history({"seed": seed, "training": {"test_episodes": 2, "pass_rate": 0}}, rows)
    evaluation = Evaluation(10, -seed, seed / 10, None, 1, 0, first_attempt_rate=seed / 20)
    return build_outcome(Path(f"run{seed}"), run, evaluation, "success")


@pytest.fixture(scope="module")
def files():
    study = StudySettings(measure="success", figures=("curves", "iqm"))
    variants = [
        VariantResults("", NAME, [create_outcome(seed, "11" if seed < 4 else "01") for seed in range(1, 6)]),
        VariantResults("", "few", [create_outcome(seed, "11") for seed in (6, 7)]),
    ]
    with apply_style():
        return dict(render_files(study, variants, compare_variants(variants, study)))


def read_rows(files, name):
    return list(csv.DictReader(files[f"{name}.csv"].decode().splitlines()))


def test_tables_mark_censoring_and_omit_intervals_of_few_seeds(files):
    columns = ("variant", "censored_runs", "iqm", "ci95_low", "ci95_high", "is_lower_bound")
    rows = [row for row in read_rows(files, "iqm") if row["metric"] == "steps_to_threshold"]
    assert [[row[column] for column in columns] for row in rows] == [
        [f"'{NAME}", "2", "200", "200", "inf", "1"],
        ["few", "0", "200", "", "", "0"],
    ]
    assert [row["first_attempt_rate"] for row in read_rows(files, "summary")] == ["0.15", "0.325"]


def test_latex_table_has_escaped_names_and_values(files):
    expected = r"=50\% \& \$\textbackslash{}input\{x\} & 5 & 30.0 & 15.0 & $-$3 & \textgreater{} 200 & 3 of 5 \\"
    assert expected in files["iqm.tex"].decode().splitlines()
    assert b"(200 to $\\infty$)" in files["iqm.tex"]


def test_curves_of_runs_without_training_rows_show_tests(files):
    points = [(row["training_steps"], row["iqm"]) for row in read_rows(files, "curves")]
    assert points == [("100", "0"), ("200", "0.833333"), ("100", "0"), ("200", "1")]
    assert {name for name, content in files.items() if content.startswith(b"%PDF")} == {"curves.pdf", "iqm.pdf"}


def test_results_of_version_without_manifest_are_replaced(files, tmp_path):
    (tmp_path / "runs.csv").write_text(
        "panel,variant,seed,episodes,first_success,evaluated_return,evaluated_success,run\n"
    )
    write_generated_files(tmp_path, files)
    assert (tmp_path / "runs.csv").read_bytes() == files["runs.csv"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("[a]*", "{[}a{]}{*}"), ("a\n\n#_\0", r"a  \#\_ "), ("--^^", r"-{}-\textasciicircum{}\textasciicircum{}")],
)
def test_latex_escape_keeps_text_literal(text, expected):
    assert escape_latex(text) == expected


@pytest.mark.parametrize(
    ("cell", "expected"),
    [("-a", "'-a"), (" =1", "' =1"), ("\ta", "'\ta"), ("a;@b", "a;'@b"), ("a = -1", "a = -1"), (-1.5, "-1.5")],
)
def test_csv_text_never_starts_formula(cell, expected):
    assert ReportFigure("", "", "", "", None, ["name"], [[cell]]).render_csv().decode() == f"name\r\n{expected}\r\n"
