import csv
import io
import json
import re
import shutil
import time
from importlib.metadata import version
from pathlib import Path

import nbformat
import pytest
from jupyter_client import BlockingKernelClient
from markdown_it import MarkdownIt

from pitch2board import InputError, evaluate
from pitch2board.analysis import Estimate, load, plots
from pitch2board.analysis.cautions import seeming_conflict
from pitch2board.analysis.wording import interval, number
from pitch2board.output import cost_text
from pitch2board.reports import methods_paragraph, report
from pitch2board.reports.table import latex_text
from pitch2board.reports.tables import tables_of
from tests.fake_provider import FakeProvider, plays, step_of
from tests.helpers import ONE_WORLD, ROOT, forked, run

NAME = "=1+1 <b>x</b> [red]|\\input{a}$_$ \x1b[31m"
REPLY = "</script><img src=x onerror='document.title=1'>"


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    def script(request):
        weak = '{"action": "SetTactics", "params": {"play_style": "Defensive"}}'
        return REPLY + (weak if step_of(request) == 5 else plays(request).partition("</think>")[2])

    with FakeProvider(script) as provider:
        models = {
            NAME: {"model": "openai/a", "api_base": provider.url, "price": [1, 2]},
            "unpriced": {"model": "openai/b", "api_base": provider.url},
        }
        settings = ONE_WORLD | {"seeds": "1-2", "out": tmp_path_factory.mktemp("hostile")}
        return evaluate(models=models, **settings)


def test_the_table_fits_100_columns_and_holds_no_escape_codes(hostile, grid, ladder):
    for runs in (hostile, grid, ladder):
        text = report(runs)
        assert max(map(len, text.splitlines())) <= 100
        assert not re.search("[\x1b…]", text)
    assert "[red]" in report(hostile)
    assert "unknown" in report(hostile)


def test_the_csv_has_the_promised_columns_and_no_live_formula(hostile):
    rows = list(csv.DictReader(io.StringIO(report(hostile, "csv"))))
    promised = (
        "agent model scaffold tier control seasons world salt_hash scenario seed repeat season "
        "division position goal_met net_value squad_value wage_bill mean_age squad_size points "
        "input_tokens output_tokens cost_usd score expected_score reference_score mu sigma z "
        "reference_expected_score z_expected z_frozen decisions skipped rejected unreadable "
        "neglected matchday_edge expected_gap failed_tools defaulted"
    )
    assert set(promised.split()) <= rows[0].keys()
    assert len(rows) == 6
    assert {row["model"][:5] for row in rows} == {"", "'=1+1", "unpri"}
    assert {row["cost_usd"] for row in rows if row["model"] == "unpriced"} == {""}


def test_the_json_has_the_promised_shape(grid):
    data = json.loads(report(grid, "json"))
    estimates = "points score z z_expected z_frozen skip_rate matchday_skip_rate neglect_rate"
    for row in data["summary"] + data["by_season"]:
        assert {"agent", "tier", "control", "seasons", "planned", "finished"} <= row.keys()
        assert all(row[name].keys() == {"mean", "low", "high"} for name in estimates.split())
    assert {row["season"] for row in data["by_season"]} == {1, 2}
    names = "factor from to held metric difference p p_holm worlds"
    assert set(names.split()) <= data["contrasts"][0].keys()


def test_a_name_stays_text_in_markdown_and_latex(hostile):
    page = MarkdownIt().enable("table").render(report(hostile, "markdown"))
    assert "=1+1 &lt;b&gt;x&lt;/b&gt; [red]|\\input{a}$_$ \\x1b[31m</td>" in page
    latex = report(hostile, "latex")
    assert r"\textbackslash{}input\{a\}\$\_\$" in latex
    assert r"\input" not in latex


def test_each_plot_draws_or_says_what_it_needs(hostile, grid, ladder):
    drawn = {
        plots.leaderboard: hostile,
        plots.score_against_cost: hostile,
        plots.skip_rates: ladder,
        plots.ladder: ladder,
        plots.scaffold_by_model: grid,
        plots.control: grid,
        plots.horizon: grid,
    }
    for plot, runs in drawn.items():
        figure = plot(runs)
        figure.savefig("figure.pdf")
        assert {axes.has_data() for axes in figure.axes} == {True}
    with pytest.raises(plots.NothingToPlotError, match="two seasons"):
        plots.horizon(ladder)


def test_the_page_has_the_worst_decisions_and_stays_under_its_limit(hostile, monkeypatch):
    whole = report(hostile, "html")
    assert (whole.count('class="decision box"'), "&lt;/script&gt;&lt;img" in whole) == (10, True)
    monkeypatch.setattr("pitch2board.reports.page.MOST_BYTES", len(whole.encode()) - 1)
    assert report(hostile, "html").count('class="decision box"') == 9


def outputs_of(notebook):
    """Run a notebook's cells in a Jupyter kernel, which is forked with the package loaded."""
    shutil.copy(ROOT / "analysis" / "stand_ins.py", ".")
    cells = nbformat.read(ROOT / "analysis" / f"{notebook}.ipynb", 4).cells
    client, messages, ports = BlockingKernelClient(), [], Path("kernel.json").absolute()
    with forked("-m", "ipykernel_launcher", "-f", ports, IPYTHONDIR=str(Path.cwd())) as kernel:
        try:
            while not (ports.exists() and ports.read_text().endswith("}")):
                assert kernel.poll() is None, kernel.stderr.read()
                time.sleep(0.02)
            client.load_connection_file(str(ports))
            client.start_channels()
            client.wait_for_ready(600)
            for code in (cell.source for cell in cells if cell.cell_type == "code"):
                reply = client.execute_interactive(code, output_hook=messages.append, timeout=600)
                assert reply["content"]["status"] == "ok", reply["content"]
        finally:
            client.stop_channels()
            kernel.kill()
    return [message["content"] for message in messages]


@pytest.mark.parametrize("name", [path.stem for path in sorted(ROOT.glob("analysis/*.ipynb"))])
@pytest.mark.slow
def test_a_notebook_runs_on_its_own_scripted_agents(name):
    outputs = outputs_of(name)
    assert any("scripted agents" in output.get("text", "") for output in outputs)
    shown = [output.get("data", {}) for output in outputs]
    assert any("image/png" in data for data in shown)
    tables = [data["text/markdown"] for data in shown if "|" in data.get("text/markdown", "")]
    assert tables
    for text in tables:
        rows = [re.split(r"(?<!\\)\|", x)[1:-1] for x in text.splitlines() if x.startswith("|")]
        for heading, _, *cells in zip(*rows, strict=True):
            assert "_" not in heading
            assert {cell.strip() for cell in cells} - {"", "-"}, heading


def test_a_notebook_takes_a_run_folder(ladder, monkeypatch):
    monkeypatch.setenv("P2B_RUN", str(next(iter(ladder.journals.values())).parents[1]))
    assert any("image/png" in output.get("data", {}) for output in outputs_of("responsibility"))
    assert not Path("runs").exists()


@pytest.mark.slow
def test_the_score_leads_and_relegations_are_shown():
    runs = evaluate(policy="passive", **ONE_WORLD | {"scenario": "crisis", "seasons": 3})
    own = runs.seasons.query("agent == 'passive'")
    falls = list(own["division"].diff().shift(-1) == 1)
    assert (list(own["relegated"])[:2], any(falls)) == (falls[:2], True)
    scores, seasons = (
        next(s for s in tables_of(runs, "greedy") if s.title == title)
        for title in ("Scores", "Season by season")
    )
    row = dict(zip(scores.columns, next(r for r in scores.rows if "passive" in r), strict=True))
    assert scores.columns[scores.labels] == seasons.columns[seasons.labels + 1] == "Score"
    assert (row["Score"], int(row["Down"])) == (
        f"{own['score'].mean():.1f}",
        own["relegated"].sum(),
    )
    shown = [r[seasons.columns.index("Division 2")] for r in seasons.rows if "passive" in r]
    assert shown == [f"{division - 1:.0%}" for division in own["division"]]


@pytest.mark.parametrize(
    ("second", "verdict", "words"),
    [
        (Estimate(2, 1.1, 2.9), "not significant", "correcting for 6 comparisons"),
        (Estimate(1, 0.1, 1.9), "higher", "world by world"),
        (Estimate(2, 1.1, 2.9), "higher", None),
        (Estimate(1, 0.1, 1.9), "not significant", None),
    ],
)
def test_a_verdict_that_the_intervals_seem_to_deny_is_explained(second, verdict, words):
    scores = [
        {"model": "a", "z_expected": Estimate(0, -1, 1)},
        {"model": "b", "z_expected": second},
    ]
    contrast = {"factor": "model", "from": "a", "to": "b", "held": {}, "p_holm": 0.05}
    contrast["comparisons"] = 6
    contrast |= {"verdict": verdict, "difference": Estimate(1, -0.1, 2.1)}
    remark = seeming_conflict(contrast, scores)
    assert words in remark if words else remark is None


def test_nothing_is_minus_zero():
    assert interval(Estimate(-0.001, -0.002, 0.0)) == "0.00 ±0.01"
    assert [number(-1e-9, spec) for spec in (".2f", "+.1f", "+.0%")] == ["0.00", "0.0", "0%"]
    assert cost_text(0.001) == "<$0.01"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_and_each_table_can_be_referred_to(hostile, grid, ladder):
    for runs in (hostile, grid, ladder):
        tables = report(runs, "latex")
        labels = re.findall(r"\\label\{(.*)\}", tables)
        assert len(set(labels)) == tables.count(r"\caption") == tables.count(r"\begin{table}") > 1
        body = methods_paragraph(runs, "latex") + latex_text("東京 ő Ðß €") + tables
        Path("paper.tex").write_text(
            r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
            f"\n{body}\\end{{document}}"
        )
        done = run("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex")
        assert done.returncode == 0, done.stdout[-2000:]
        assert all(label in Path("paper.aux").read_text() for label in labels)


def test_tables_can_be_chosen_singly(ladder):
    one = report(ladder, "latex", tables=["Scores"])
    assert re.findall(r"\\label\{(.*)\}", one) == ["tab:p2b-scores"]
    assert one.partition("\n")[2].strip() in report(ladder, "latex")
    with pytest.raises(InputError, match="scores"):
        report(ladder, "latex", tables=["score"])
    with pytest.raises(InputError, match="no table recall; choose from scores"):
        report(ladder, tables=["recall"])
    with pytest.raises(InputError, match="not as csv"):
        report(ladder, "csv", tables=["scores"])


def test_a_table_keeps_its_name_in_its_narrow_form_and_a_page_has_each_table_once():
    runs, names = load(ROOT / "tests/frozen/run-v3"), ["account", "skip-rates", "decisions"]
    labels = re.findall(r"\\label\{tab:p2b-(.*)\}", report(runs, "latex", tables=names))
    assert labels == names
    captions = re.findall("<caption>(.*)</caption>", page := report(runs, "html"))
    assert (captions.count("Where the points went"), captions.count("Skipped decisions")) == (1, 1)
    assert all(f'id="{name}"' in page for name in ("account", "skip-rates"))


def test_an_edit_to_a_dataframe_reaches_the_next_report():
    runs = load(ROOT / "tests/frozen/run-v3")
    assert "123.0" not in report(runs)
    runs.seasons["score"] = 123.0
    assert "123.0" in report(runs)


def test_the_methods_name_what_a_reader_needs_to_repeat_the_run(ladder):
    text, manifest = methods_paragraph(ladder), ladder.manifest
    facts = [
        f"pitch2board {version('pitch2board')} in its classic edition",
        "seeds 42-46",
        "public benchmark",
    ]
    facts += [manifest.rules_fingerprint, manifest.calibration_fingerprint]
    facts += [card.fingerprint for card in manifest.agents.values()]
    assert [fact for fact in facts if fact not in text] == []
