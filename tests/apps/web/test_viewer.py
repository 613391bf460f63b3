import datetime
import os
import re
import shutil
import time
from html import unescape
from pathlib import Path

import httpx
import pytest

from pitch2board import analysis, evaluate, explain
from pitch2board.analysis.wording import interval
from pitch2board.game.names import player_name
from pitch2board.reports import report
from tests.apps.web.pages import Tab
from tests.fake_provider import FakeProvider, plays, step_of, tool_calling
from tests.helpers import ONE_WORLD, ROOT, p2b, started_afresh

NAME = "<b>x</b>"
REPLY = "</pre><img src=x onerror='document.title=1'>"
GRID = ONE_WORLD | {"edition": "fog", "tier": "manager", "knowledge": "kept", "seeds": "1-2"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    def script(request):
        first_try = step_of(request) == 3 and len(request["messages"]) == 2
        thought = f'<think>"Néver" rest.{" Hm." * 200}</think>' if step_of(request) == 5 else ""
        return thought + REPLY + ("" if first_try else plays(request).partition("</think>")[2])

    out = tmp_path_factory.mktemp("viewed")
    with FakeProvider(script) as provider:
        evaluate(models={NAME: {"model": "openai/a", "api_base": provider.url}}, out=out, **GRID)
    explain(out, futures=1, jobs=1, quiet=True)
    return out


@pytest.fixture(scope="module")
def address(app, run):
    with app("view", run) as address:
        yield address


def follow(page, name):
    """By keyboard."""
    with page.expect_navigation():
        page.get_by_role("link", name=name).first.press("Enter")


def test_from_the_leaderboard_to_one_decision_and_back(page, address):
    page.goto(address)
    page.check_screen("home")
    follow(page, f"stateless:{NAME}")
    assert page.locator("caption").all_inner_texts()[:3] == [
        "Where the points went",
        "More figures",
        "Recall",
    ]
    page.check_screen("agent")
    follow(page, "title 1")
    assert page.locator(".timeline th").all_text_contents() == [
        "Date",
        f"stateless:{NAME}",
        "greedy",
    ]
    zero = page.locator(".plot text", has_text=re.compile("^0$")).first.get_attribute("y")
    assert page.locator("polyline").first.get_attribute("points").startswith(f"0,{zero[:-1]} ")
    page.check_screen("episode")
    follow(page, "Worst first")
    values = [float(text) for text in page.locator("td[data-label=Value]").all_inner_texts()]
    assert (values, values[0] < 0) == (sorted(values), True)
    page.check_screen("decisions")
    page.locator("[name=kind]").select_option("matchday")
    with page.expect_navigation():
        page.get_by_label("Words").press("Enter")
    assert page.locator("td[data-label=Decision]", has_text="matchday").count() == 38
    follow(page, re.compile(r"\d{4}-\d\d-\d\d"))
    assert page.locator(".step > h2").all_text_contents() == [
        *("The situation", "What it was sent", "What it said", "Its action", "Better choices"),
    ]
    assert page.locator(".reply").inner_text().startswith(REPLY)
    assert page.locator(".pitch span").count() == 11
    assert page.locator("td[data-label=Who]").all_inner_texts()[1:] == ["greedy", "expert"]
    page.check_screen("decision")
    page.go_back()
    assert page.locator("[name=kind]").input_value() == "matchday"
    follow(page, "Figures")
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 4
    page.check_screen("figures")
    page.goto(f"{address}decision/nonsense")
    page.check_screen("trouble")


@pytest.fixture(scope="module")
def single_file(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    assert p2b("report", run, "--out", path).returncode == 0
    return path


def test_the_single_file_has_the_worst_decisions_in_full(page, single_file):
    page.goto(single_file.as_uri())
    page.check_screen("file-top")
    page.locator(".against").select_option(label=f"stateless:{NAME}")
    assert page.locator(".ranking:visible tr.own .name").inner_text() == f"stateless:{NAME}"
    address = page.locator(".decision").first.get_attribute("id")
    page.goto("about:blank")
    page.goto(f"{single_file.as_uri()}#{address}")
    assert page.locator(".decision .reply").first.inner_text().startswith(REPLY)
    assert page.locator(".decision .pitch").first.is_visible()
    assert (page.title(), NAME in page.locator(".ranking:visible").inner_text()) == (
        "pitch2board report",
        True,
    )
    page.check_screen("file")


def test_a_first_try_and_its_reason_are_shown_and_an_address_can_be_typed(address, run):
    name = next(e.id for e in analysis.load(run).journals if e.agent != "greedy")
    found = httpx.get(
        f"{address}decisions",
        params={"search": f"{name[:6]}:3"},
        follow_redirects=True,
        timeout=240,
    )
    assert all(words in found.text for words in ("Try 2", "It could not be read", "DECISION: "))
    assert (
        "No decision matches all of"
        in httpx.get(f"{address}decisions?search=nothing+like+it&page=x").text
    )


@pytest.mark.parametrize(
    ("path", "headers", "status", "words"),
    [
        ("nowhere", {}, 404, "no such page"),
        ("agent/0", {}, 404, "no such agent"),
        ("episode/zzzz", {}, 400, "No episode has"),
        ("decisions?order=odd", {}, 400, "worst, best, date"),
        ("", {"Host": "example.com"}, 403, "address that p2b printed"),
        ("", {"Origin": "http://example.com"}, 403, "from other sites"),
    ],
)
def test_a_bad_request_gets_a_clear_page(address, path, headers, status, words):
    answer = httpx.get(address + path, headers=headers)
    assert (answer.status_code, words in answer.text) == (status, True)


def test_it_follows_a_run_and_names_a_damaged_episode(app, run):
    shutil.copytree(run, "run")
    with app("view", "run") as address:
        runs = evaluate(policy="passive", out="run", **GRID)
        episode, path = next(item for item in runs.journals.items() if item[0].agent == "passive")
        path.write_text(path.read_text().replace('"step":7,', "oops"))
        for _ in range(600):
            if "is damaged" in httpx.get(address).text:
                break
            time.sleep(0.1)
        assert "passive" in httpx.get(address).text
        assert "is damaged" in httpx.get(f"{address}episode/{episode.id}").text


def listed(address, **filters):
    tab = Tab(httpx.URL(f"{address}decisions", params=filters))
    return tab, re.findall(r'<tr id="([\w:]+)"', tab.html)


def test_decisions_are_named_filtered_and_ordered_by_date(address):
    tab, rows = listed(address, seed=2, kind="matchday", agent="greedy", order="date")
    assert tab.text.count("manager; title, seed 2") == len(rows) == 38
    assert (tab.fields["seed"], tab.fields["agent"]) == ("2", "greedy")
    dates = re.findall(r">(\d{4}-\d\d-\d\d)<", listed(address, order="date", page=3)[0].html)
    assert dates == sorted(dates) != []
    assert [row.partition(":")[2] for row in listed(address, outcome="any unreadable try")[1]] == [
        "3"
    ] * 2


def test_from_an_agents_decisions_another_agent_can_be_chosen(address):
    agent = Tab(Tab(address).link("agent/"))
    own = Tab(
        Tab(address).response.url.join(
            re.search(r'href="(decisions\?[^"]*)"', unescape(agent.html))[1]
        )
    )
    assert own.fields["tier"] == "manager"
    for name in ("greedy", f"stateless:{NAME}"):
        assert listed(address, **own.fields | {"agent": name})[1]


def test_a_search_finds_money_as_shown_reasoning_and_an_episodes_id(address, run):
    amount = re.search(r"€[\d.]+m", listed(address, kind="market", outcome="acted")[0].text)[0]
    assert listed(address, search=amount)[1]
    name = next(e.id for e in analysis.load(run).journals if e.agent != "greedy")
    assert {row.partition(":")[0] for row in listed(address, search=name)[1]} == {name}
    assert {row.partition(":")[2] for row in listed(address, search='"Néver" rest')[1]} == {"5"}


def test_an_episode_is_one_story_and_each_figure_has_its_own_name(app):
    settings = {"tier": "manager", "scenario": "crisis", "seasons": 3, "control": "inmatch"}
    runs = evaluate(policy="passive", out="run", **ONE_WORLD | settings)
    own = runs.seasons.query("agent == 'passive'")
    with app("view", "run") as address:
        episode = Tab(f"{address}episode/{own['episode'].iloc[0]}")
        link = re.search(r'href="(agent/\w+)"', episode.html)[1]
        agent, decisions = Tab(address + link), listed(address, kind="in_match")[0]
    assert episode.text.count("table, after 38 rounds") == 6
    stories = re.findall(r'<table class="timeline fixed">.*?</table>', episode.html, re.DOTALL)
    assert len(stories) == 3
    for table in stories:
        assert (dates := re.findall(r">(\d{4}-\d\d-\d\d)<", table)) == sorted(dates) != []
    for words in ("skipped", "Signed", ": relegated", "matches played"):
        assert words in episode.text
    assert f"both divisions alike {own['points'].mean():.1f}" in agent.text
    assert f"weighted down {own['score'].mean():.1f}" in agent.text
    assert f"going down {own['relegated'].sum()}" in agent.text
    assert not re.search(
        r"in_match|\b1 points|\d{7}\b(?<![0-9a-f]{10})", decisions.text + episode.text
    )


class Diarist:
    def start(self, context):
        self.diary = context.memory / "diary.txt"

    def act(self, observation):
        return {"action": "Continue"}

    def end(self, observation):
        self.diary.write_text(f"{REPLY}\nI managed {observation.team_name}.")


def test_the_viewer_shows_how_practice_changed_the_memory(app):
    evaluate(Diarist, practice=2, out="run", **ONE_WORLD)
    with app("view", "run") as address:
        tab = Tab(address)
        assert "Learning curve" in tab.text
        tab.open(tab.link("agent/"))
        assert "greedy: coach" in tab.text and "title 1" in tab.text
        first, second = analysis.practice_episodes(analysis.load("run"))
        tab.open(tab.response.url.join(f"/decision/{second['address']}"))
        assert re.search(r"diary.txt: changed.* -I managed .* \+I managed", tab.text)
        assert REPLY in tab.text and REPLY not in tab.html
        assert (
            "is not scored"
            in tab.open(tab.response.url.join(f"/decision/{first['episode']}:3")).text
        )
        agent = re.search('href="(agent/[^"]*)"', tab.html)[1]
        assert "The practice before it" in tab.open(tab.response.url.join(f"/{agent}")).text


def test_the_first_screen_ranks_sorts_and_compares(page, app):
    both = {"tier": "coach,manager", "seeds": "1-3", "policy": "passive,expert"}
    runs = evaluate(out="run", **ONE_WORLD | both)
    with app("view", "run") as address:
        page.goto(address)
        assert page.locator(".tabs b").all_inner_texts() == ["expert", "expert"]
        assert page.locator(".ranking:visible th.bar").bounding_box()["y"] < 700
        page.get_by_role("link", name="As Manager").click()
        names = page.locator(".ranking:visible .name")
        assert names.all_inner_texts() == ["expert", "greedy", "passive"]
        if page.size == "desktop":
            page.get_by_role("button", name="Skipped").click()
            assert names.first.inner_text() == "passive"
        with page.expect_navigation():
            page.locator(".against:visible").select_option("passive")
        tests = analysis.contrasts(runs, "passive", ("expected_score",))
        (gap,) = (
            x["difference"] for x in tests if x["to"] == "expert" and "manager" in str(x["held"])
        )
        own = page.locator(".ranking:visible tr", has_text="expert")
        assert own.locator("td.gap").inner_text() == interval(gap, "+z.1f")
        assert names.first.inner_text() == ("passive" if page.size == "desktop" else "expert")
        with page.context.browser.new_context(java_script_enabled=False) as plain:
            (other := plain.new_page()).goto(address)
            assert other.locator(".ranking:visible").count() == 2
            assert other.get_by_role("button", name="Compare").count() == 2


def with_tools(request):
    if step_of(request) not in (4, 9) or request["messages"][-1]["role"] == "tool":
        return plays(request)
    how = "median" if step_of(request) == 9 else "mean"
    calls = (
        ("remember", {"note": "A bid failed."}),
        ("calculate", {"operation": how, "numbers": [7]}),
    )
    return tool_calling(request, *calls, ("recall", {"word": "bid"}))


def test_a_failed_tool_call_is_marked_and_can_be_found(app, provider):
    provider.script = with_tools
    scaffold = f"{ROOT}/examples/scaffold_with_memory.py:Scholar"
    runs = evaluate(
        scaffold=scaffold, model="openai/a", api_base=provider.url, out="run", **ONE_WORLD
    )
    with app("view", "run") as address:
        (found,) = listed(address, outcome="a failed tool call")[1]
        assert found.endswith(":9") and listed(address, search="keyerror scholar")[1] == [found]
        assert "1 decision here has a failed tool call" in listed(address)[0].text
        tab = Tab(f"{address}decision/{found}")
    assert re.findall(r'class="tool( failed)?"', tab.html) == ["", " failed", ""]
    assert re.search(
        r"calculate tool call failed .*median.* Its result .*That call failed", tab.text
    )
    assert 'class="tool failed"' in report(runs, "html")


def test_a_search_takes_words_dates_and_names_and_filters_take_causes_and_findings(address, run):
    runs = analysis.load(run)
    rows = runs.decisions.query("agent != 'greedy'")
    row = rows.query("kind == 'matchday' and outcome == 'acted'").iloc[3]
    player = player_name(int(row["action"]["params"]["player_ids"][0][1:])).split()[-1]
    assert listed(address, search=f"{player.upper()} {row['date']} stateless")[1] == [
        row["address"]
    ]
    assert not listed(address, search=f"{row['date']} zebra")[1]
    day = datetime.date.fromisoformat(row["date"])
    for written in (f"{day.day} {day:%B %Y}", f"{day:%B} {day.day}th, {day.year}"):
        assert listed(address, search=written)[1] == listed(address, search=row["date"])[1]
    worst = rows.sort_values("cause_signings")["address"].iloc[0]
    assert listed(address, cause="signings", agent=row["agent"])[1][0] == worst
    (finding,) = (x for x in analysis.findings(runs) if x["kind"] == "off_topic")
    tab, shown = listed(address, finding="off_topic", order="date")
    count = finding["rate"] * int(re.search(r"% of (\d+)", finding["sentence"])[1])
    assert finding["address"] in shown and f"{count:.0f} in all" in tab.text
    sums = re.findall(r"€\S+\d", listed(address, cause="signings")[0].text)
    assert {len(each.partition(".")[2]) for each in sums} == {2}


def test_stopping_the_viewer_does_not_wait_for_the_engine_to_compile(run):
    empty_cache = os.environ | {"NUMBA_CACHE_DIR": "cache"}
    with started_afresh("view", run, "--no-open", env=empty_cache) as viewer:
        assert "Compiling" in viewer.stderr.readline()
        while not list(Path("cache").glob("*/advance_seats.compiling")):
            time.sleep(0.05)
        viewer.terminate()
        assert "leaked" not in viewer.stderr.read() and viewer.wait() == 0
    assert not list(Path("cache").glob("*/*advance_seats*.nbc"))
