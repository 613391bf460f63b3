"""Figures that a reader could take for something else."""

import csv
import html
import itertools
import json
import re

import pytest
from scipy import stats

from pitch2board import UnfinishedError, analysis, evaluate, explain
from pitch2board.analysis import plots
from pitch2board.analysis.statistics import Estimate
from pitch2board.analysis.wording import interval
from pitch2board.reports import methods_paragraph, report
from pitch2board.reports.table import ReportTable, as_table
from pitch2board.runs.review.telling import told
from tests.helpers import ONE_WORLD, episode, p2b

pytestmark = pytest.mark.slow
REBUILD = ONE_WORLD | {"scenario": "rebuild", "seeds": "1-6", "tier": "coach,manager"}


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    """An explained run of an agent that makes no deal."""
    evaluate(policy="passive", out=(out := tmp_path_factory.mktemp("idle")), **REBUILD)
    return explain(out, futures=3, quiet=True)


def flat(text):
    return " ".join(text.split())


def test_a_change_of_tier_shows_the_agents_own_gain_beside_greedys(idle):
    means = {(x["agent"], x["tier"]): x["expected_score"].mean for x in analysis.summary(idle)}
    own, theirs = (means[x, "manager"] - means[x, "coach"] for x in ("passive", "greedy"))
    assert abs(own) < 0.5 < theirs
    said = flat(report(idle))
    assert f"passive scores the same, and its gap to greedy moves by {own - theirs:.1f} " in said
    assert "worse as" not in said
    assert re.search(rf"{own:z.1f} \+{theirs:.1f} ", flat(report(idle, tables=["responsibility"])))


def test_the_references_loss_is_not_told_as_the_agents_gain(idle):
    (row,) = (
        x for x in analysis.accounts(idle) if (x["agent"], x["tier"]) == ("passive", "manager")
    )
    assert row["own_causes"]["sales"] == 0 and (sales := row["causes"]["sales"].mean) > 0.25
    said = flat(report(idle))
    assert "gains most on sales" not in said
    assert re.search(rf"greedy loses [^;]*{sales:.1f} on its own sales", said)
    assert re.search(
        rf"\*\+{sales:.1f} ±.* This is greedy's own loss", flat(report(idle, full=True))
    )
    texts = [text.get_text() for axes in plots.account(idle).axes for text in axes.texts]
    assert "greedy's loss" in texts


def test_a_decisions_margin_is_a_95_percent_interval_too(idle):
    worst = idle.costliest.query("agent == 'passive'").iloc[0]
    figure = f"{worst['value']:+.2f} ±{stats.t.ppf(0.975, 2) * worst['value_error']:.2f}"
    assert figure in report(idle, tables=["costliest-decisions"])
    assert (
        figure
        in p2b("show", next(iter(idle.journals.values())).parents[1], worst["address"]).stdout
    )
    assert "standard error" not in report(idle, full=True)


def test_no_interval_is_shown_with_no_width(idle):
    for form in ("markdown", "latex"):
        text = report(idle, form).replace(r"$\pm$", "±")
        assert "±" in text and not re.search(r"±0(\.0+)?(?![.\d])", text)
    assert not re.search(r'"low": (-?\d\S*),\s+"high": \1\s', report(idle, "json"))
    assert interval(Estimate(1.0, 0.999, 1.001)) == "+1.00 ±0.01"


def test_the_table_of_scores_is_the_reports_own(idle):
    table = report(idle, tables=["scores"])
    assert table in report(idle) and table in report(idle, full=True)


def test_an_unexplained_decision_is_headed_by_the_figure_in_its_table():
    page = html.unescape(report(evaluate(policy="random", out="run", **ONE_WORLD), "html"))
    decisions = page.split('<details class="decision box"')[1:]
    headings = [re.search(r"<summary>Value <span[^>]*>(.*?)<", each)[1] for each in decisions]
    assert headings == [re.search(r'data-label="Value"[^>]*>(\S+)', x)[1] for x in decisions] != []


def test_an_agent_whose_replies_are_unreadable_is_marked_wherever_its_score_goes(provider):
    provider.script = lambda request: "Hmm." if request["model"] == "mute" else "Continue"
    models = {"model": "openai/mute,openai/terse", "api_base": provider.url}
    runs, marked = evaluate(out="run", **models, **ONE_WORLD), "openai/mute (often unreadable)"
    assert marked in json.loads(report(runs, "json"))["answers"][0]
    for name in ("scores", "model", "against-the-baseline", "beside-the-score", "usage"):
        assert marked in flat(report(runs, "markdown", tables=[name])), name
    labels = [x.get_text() for x in plots.leaderboard(runs).axes[0].get_yticklabels()]
    assert ["often unreadable" in label for label in labels].count(True) == 1
    assert "often unreadable" in methods_paragraph(runs)


def test_nothing_is_counted_when_no_seed_is_complete(provider):
    model = {"model": "openai/a", "api_base": provider.url, "price": "1,1", "max_cost": 0.02}
    with pytest.raises(UnfinishedError):
        evaluate(out="run", **model, **ONE_WORLD | {"seeds": "1-2"})
    assert not (runs := analysis.load("run")).seasons["counted"].any()
    assert {row["counted"] for row in csv.DictReader(report(runs, "csv").splitlines())} == {"False"}
    assert "has no result yet" in report(runs)


def test_a_comparison_that_is_declared_once_the_results_are_in_is_said_to_be():
    agents = ONE_WORLD | {"policy": "passive,random"}
    early = evaluate(compare="passive,random", out="early", **agents)
    evaluate(out="late", **agents)
    late = evaluate(compare="passive,random", out="late", **agents)
    assert "declared with the run" in methods_paragraph(early)
    assert "chosen after the run" in methods_paragraph(late)


def test_a_listed_costly_decision_is_asked_again_on_fresh_futures(idle):
    run, worst = next(iter(idle.journals.values())).parents[1], idle.costliest.iloc[0]
    found = json.loads(p2b("ask", run, worst["address"], "--format", "json").stdout)
    fresh = json.loads(p2b("ask", run, worst["address"], "--fresh", "--format", "json").stdout)
    assert found["originals"][0]["value"] == fresh["originals"][0]["value"] != worst["value"]


def test_no_figure_of_a_wide_table_is_cut_short():
    for name, figures in itertools.product(range(5, 45), range(2, 7)):
        labels = (f"stateless:{'m' * name}", "recruiter to manager", "not significant*")
        row = (*labels, *(f"+{n}.4 ±2.3" for n in range(figures)), "0.694")
        text = as_table([ReportTable("", [f"c{n}" for n in range(len(row))], [row], labels=3)])
        assert all(cell in text for cell in row[3:])
        assert max(map(len, text.splitlines())) <= 100


def test_a_decision_says_that_it_played_people_out_of_position():
    game = episode(tier="coach")
    keepers_first = sorted(game.observe().squad, key=lambda player: player.position != "GK")
    action = {"action": "SetLineup", "params": {"player_ids": [p.id for p in keepers_first[:11]]}}
    assert "out of position" in told(game, game.edition.action.of(action))
