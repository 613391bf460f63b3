"""The short report, declared comparisons, and cutting runs down for a paper."""

import json
import re
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from pitch2board import InputError, analysis, evaluate, explain
from pitch2board.analysis import plots
from pitch2board.reports import methods_paragraph, report
from tests.fake_provider import FakeProvider, continues, plays, prompt_of
from tests.helpers import ONE_WORLD, p2b

pytestmark = pytest.mark.slow

KEEN, TIRING = "openai/a-keen-model-5.5", "anthropic/a-model-that-tires-4-5"


def tires_as_manager(request):
    trades = "Transfer budget" in prompt_of(request)
    return continues(request) if request["model"] == "b" and trades else plays(request)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out, models = tmp_path_factory.mktemp("ladder"), f"{KEEN}=openai/a,{TIRING}=openai/b"
    with FakeProvider(tires_as_manager) as provider:
        grid = ONE_WORLD | {"tier": None, "seeds": "1-3", "price": "1,1"}
        evaluate("ladder", model=models, api_base=provider.url, out=out, **grid)
    explain(out, futures=1, quiet=True)
    return out


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    agents = "passive,random,expert,other=passive"
    return evaluate(
        policy=agents, out=tmp_path_factory.mktemp("scripts"), **ONE_WORLD | {"seeds": "1-4"}
    )


def sentences(runs, **options):
    return json.loads(report(runs, "json", **options))["answers"]


def test_a_two_model_ladder_fits_on_a_page(run):
    lines = p2b("report", run).stdout.splitlines()
    assert len(lines) <= 50
    assert max(map(len, lines)) <= 100
    titles = [line for line in lines if line.isupper()]
    assert titles == ["SCORES", "FINDINGS", "NOTABLE"]
    assert "--table account" in " ".join(lines)
    full = report(analysis.load(run), full=True)
    assert ("COSTLIEST DECISIONS" in full, "…" in full) == (True, False)
    assert max(map(len, full.splitlines())) <= 100


def test_each_sentence_has_the_figures_of_its_agent_and_setting(run):
    runs = analysis.load(run)
    said, scores = sentences(runs), analysis.summary(runs)
    for text, tier in zip(said[:3], ("coach", "recruiter", "manager"), strict=True):
        own = (row for row in scores if row["tier"] == tier)
        first, second, _ = sorted(own, key=lambda row: row["rank"])
        lead = first["expected_score"].mean - second["expected_score"].mean
        assert text.startswith(f"As {tier.capitalize()}, {first['model'] or 'greedy'} ")
        assert f"{lead:.1f} ±" in text or (lead == 0 and "exactly the same" in text)
    for row in (row for row in analysis.accounts(runs) if row["model"]):
        cause, points = min(row["causes"].items(), key=lambda item: item[1].mean)
        own = [x for x in said if x.startswith(f"As {row['tier'].capitalize()}, {row['model']} ")]
        assert points.mean > -0.25 or f"loses most on {cause} ({points.mean:+.1f})" in own[-1]


@pytest.mark.parametrize("form", ["markdown", "html"])
def test_documents_open_with_the_answer(run, form):
    text = report(analysis.load(run), form)
    assert text.index("As Coach, ") < text.index("Z paired") < text.index("Z frozen")


def test_captions_give_no_advice_and_methods_name_the_tests(run, scripts):
    for runs in (analysis.load(run), scripts):
        captions = re.findall(r"\\caption.*", report(runs, "latex"))
        assert len(captions) > 4
        assert not [caption for caption in captions if re.search("p2b|--|resume", caption)]
    assert re.search("t tests, paired by world.*Holm", methods_paragraph(scripts))


def test_a_declared_comparison_is_corrected_alone(scripts):
    def tests_of(runs, baseline="greedy"):
        rows = analysis.contrasts(runs, baseline)
        return {tuple(row["agents"]): row for row in rows if row["metric"] == "expected_score"}

    usual = tests_of(scripts)
    assert usual["greedy", "expert"]["p_holm"] > usual["greedy", "expert"]["p"]
    one = tests_of(scripts.comparing("expert,greedy"))
    assert one["greedy", "expert"]["p_holm"] == one["greedy", "expert"]["p"]
    assert one["greedy", "random"]["p_holm"] == usual["greedy", "random"]["p_holm"]
    declared = scripts.comparing(["passive,expert", "random, Expert", "expert,passive"])
    for found in (tests_of(declared), tests_of(declared, "passive")):
        assert {row["comparisons"] for row in found.values() if row["declared"]} == {2}
    assert re.match("As Coach, expert is .* ahead of passive", sentences(declared)[1])
    assert "passive with expert" in methods_paragraph(declared)
    with pytest.raises(InputError, match="unknown agent 'nobody'"):
        report(scripts, compare="expert,nobody")


def test_decisions_are_told_as_football(run):
    runs = analysis.load(run)
    told = runs.decisions.query("agent != 'greedy' and value < 0")["told"]
    plan = r"(Kept|Switched to) \w+ \d-\d-\d.*, (at home|away) to "
    assert told.str.contains("started [a-z]+ tired player").any()
    deals = runs.decisions.query("deal and kind != 'matchday' and ~result.str.contains('list')")
    assert set(deals["told"].str.split().str[0]) == {"Signed", "Sold"}
    assert all(re.search(r"\(\d\d\) for €.*times his value", text) for text in deals["told"])
    assert any(re.match(plan, text) for text in told)
    worst = runs.costliest.query("agent != 'greedy'").iloc[0]
    assert worst["told"] in " ".join(p2b("show", run, worst["address"]).stdout.split())
    assert worst["told"] in report(runs, "markdown", tables=["costliest-decisions"])


def test_select_keeps_the_figures_of_what_it_keeps(run):
    runs = analysis.load(run)
    some = runs.select(agent=KEEN, tier=["Coach", "manager"])
    assert set(some.agents) == set(some.decisions["agent"]) == {f"stateless:{KEEN}", "greedy"}
    gaps = [{(r["agent"], r["tier"]): r["z"] for r in analysis.summary(x)} for x in (some, runs)]
    assert len(gaps[0]) == 4
    assert gaps[0].items() <= gaps[1].items()
    assert TIRING not in report(some, "html")
    assert set(runs.select(model=KEEN, reference=False).seasons["model"]) == {KEEN}
    for wrong, cause in (({"tier": "boss"}, "unknown tier"), ({"colour": "red"}, "unknown field")):
        with pytest.raises(InputError, match=cause):
            runs.select(**wrong)


def test_renamed_changes_every_name_and_no_figure(run):
    runs = analysis.load(run)
    named = runs.renamed({f"stateless:{KEEN}": "Keen", TIRING: "Tiring"})
    assert set(named.decisions["agent"]) == {"Keen", "stateless:Tiring", "greedy"}
    for form in ("table", "json", "csv", "html"):
        assert not re.search(f"{KEEN}|{TIRING}", report(named.select(tier="manager"), form)), form
    assert sorted(named.seasons["z"]) == sorted(runs.seasons["z"])
    for wrong in ({"nobody": "x"}, {"greedy": "x"}, {KEEN: "x", TIRING: "x"}):
        with pytest.raises(InputError):
            runs.renamed(wrong)


def test_one_panel_plots_draw_on_given_axes(run):
    runs, figure = analysis.load(run), Figure()
    coach = runs.select(tier="coach")
    cases = [(plots.ladder, runs), (plots.account, coach.select(agent=KEEN))]
    cases += [
        (plot, coach) for plot in (plots.leaderboard, plots.skip_rates, plots.scaffold_by_model)
    ]
    for ax, (plot, own) in zip(figure.subplots(5), cases, strict=True):
        assert plot(own, ax=ax) is figure
        assert ax.has_data()
    assert len(figure.axes) == 5
    with pytest.raises(InputError, match=r"3 panels.*select"):
        plots.leaderboard(runs, ax=figure.axes[0])


def test_figures_are_written_as_pdf(run):
    assert p2b("report", run, "--figures", "paper/figures").returncode == 0
    written = {path.stem: path.read_bytes()[:5] for path in Path("paper/figures").iterdir()}
    names = "leaderboard account ladder skip_rates scaffold_by_model score_against_cost"
    names += " composition model_effects rungs worlds"
    assert written == dict.fromkeys(names.split(), b"%PDF-")


def test_a_baseline_follows_the_headlines_and_may_be_named_by_its_model(run):
    said = sentences(analysis.load(run), baseline=TIRING)
    assert f"As Coach, {KEEN} scores exactly as {TIRING} does." in said[3:]


def test_every_agent_is_told_against_a_baseline(scripts):
    assert sum("passive" in text for text in sentences(scripts, baseline="passive")[1:5]) == 4
