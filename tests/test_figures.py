"""The files that a paper takes, and the way back from them to the runs."""

import re

import pandas as pd
import pytest

import thesis_lib as tl
from thesis_lib.analysis import plots
from thesis_lib.analysis.claims import CLAIMS
from thesis_lib.analysis.explanations import EXPLANATIONS
from thesis_lib.analysis.line_styles import LINE_STYLES, get_line_style
from thesis_lib.analysis.style import WIDTH, render_pdf
from thesis_lib.analysis.table_formats import format_latex, format_markdown
from thesis_lib.analysis.verdicts import MAIN_KEYS, get_notebook, get_verdict
from thesis_lib.experiments.figures import list_experiments
from thesis_lib.experiments.provenance import ROOT

FIGURES, TABLES = ROOT / "data/figures", ROOT / "data/tables"
NAMES = sorted(path.stem for path in FIGURES.glob("*.png"))


@pytest.mark.parametrize("name", NAMES)
def test_a_figure_has_a_pdf_with_truetype_fonts_and_its_numbers(name):
    content = (FIGURES / f"{name}.pdf").read_bytes()
    assert b"/FontFile2" in content and b"/Type3" not in content
    assert float(re.search(rb"/MediaBox \[ 0 0 (\S+)", content)[1]) == 72 * WIDTH
    table = pd.read_csv(FIGURES / f"{name}.csv")
    assert len(table) and set(table.select_dtypes(exclude="number")) <= {"env", "method", "panel"}
    if "method" in table and "low" in table:
        styles = [get_line_style(method) for method in table.method.unique()]
        assert len({style.marker for style in styles}) == len(styles)


def test_every_table_has_latex_that_needs_no_unicode():
    names = {path.stem for path in FIGURES.glob("*.md")}
    for suffix in ("csv", "tex"):
        assert {path.stem for path in TABLES.glob(f"*.{suffix}")} == names
    assert [n for n in names if not (TABLES / f"{n}.tex").read_bytes().isascii()] == []


def test_a_long_table_breaks_across_pages_and_repeats_its_header():
    short, long = (format_latex(pd.DataFrame({"a": range(count)})) for count in (25, 26))
    assert short.count("{tabular}") == long.count("{longtable}") == 2
    assert r"\endhead" in long and r"\endhead" not in short


def test_a_label_stays_text_in_a_table():
    table = pd.DataFrame({"a": ["x|<b>"], "b": [r"\bad{5%} & a_b"]})
    assert format_markdown(table).splitlines()[-1].startswith(r"| x\|&lt;b> |")
    assert r"\textbackslash{}bad\{5\%\} \& a\_b \\" in format_latex(table)


def test_a_pdf_has_the_same_bytes_each_time():
    curves = tl.results("coverage").where(env="maze0", method="mega").curves
    assert render_pdf(plots.curves(curves)) == render_pdf(plots.curves(curves))


def test_adding_a_method_restyles_no_other():
    def get_styles(*methods):
        rows = [{"env": "e", "method": m, "seed": 0, "step": 1, "coverage": 0} for m in methods]
        lines = plots.curves(pd.DataFrame(rows)).axes[0].lines
        return {line.get_label(): (line.get_color(), line.get_marker()) for line in lines}

    before, after = get_styles("mine", "svgg"), get_styles("yours", "mega", "svgg", "mine")
    assert before.items() <= after.items()
    assert after["Mine"][0] not in {style.color for style in LINE_STYLES.values()}


def test_a_plotted_number_is_the_mean_of_the_runs_that_it_traces_to():
    row = pd.read_csv(FIGURES / "figure_4_4.csv").iloc[321]
    runs = tl.trace("4.4", row.env, row.method, row.step)
    assert runs.coverage.mean() == pytest.approx(row.coverage, abs=1e-4)
    assert [settings["seed"] for settings in runs.settings] == runs.seed.tolist() == list(range(8))
    assert all(path.exists() for path in runs.path) and runs.commit.str.len().eq(40).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("4.44",), "did you mean 'figure_4_4'"),
        (("4.4", "maze0", "SVGG"), "has the environments"),
        (("4.4", None, None, 119_000), "nearest step is 120000"),
        ((4.10,), "as text"),
    ],
)
def test_tracing_names_what_it_cannot_find(arguments, message):
    with pytest.raises(ValueError, match=message):
        tl.trace(*arguments)


def test_each_main_verdict_is_explained_and_each_claim_links_to_its_runs():
    assert {(key, get_verdict(key)) for key in MAIN_KEYS} == set(EXPLANATIONS)
    for key, claim in CLAIMS.items():
        assert claim.experiment in [None, *list_experiments(get_notebook(key))]
