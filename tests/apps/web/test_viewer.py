import re
import shutil
import time
from html import unescape

import httpx
import pytest

from pitch2board import analysis, evaluate, explain
from tests.apps.web.pages import Tab
from tests.fake_provider import FakeProvider, plays, step_of
from tests.helpers import ONE_WORLD, p2b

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
    assert page.locator("caption").all_inner_texts()[1:3] == ["Where the points went", "Recall"]
    page.check_screen("agent")
    follow(page, "title 1")
    assert page.locator("h2").all_inner_texts()[1:] == [f"stateless:{NAME}", "greedy"]
    page.check_screen("episode")
    follow(page, "Worst first")
    values = [float(text) for text in page.locator("td[data-label=Value]").all_inner_texts()]
    assert (values, values[0] < 0) == (sorted(values), True)
    page.check_screen("decisions")
    page.locator("[name=kind]").select_option("matchday")
    with page.expect_navigation():
        page.get_by_label("Words").press("Enter")
    assert page.locator("td[data-label=Kind]").all_inner_texts() == ["matchday"] * 38
    follow(page, re.compile(r"\w+:\d+"))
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
    page.locator(".decision > summary").first.press("Enter")
    assert page.locator(".decision .reply").first.inner_text().startswith(REPLY)
    assert page.locator(".decision .pitch").first.is_visible()
    assert (page.title(), NAME in page.locator("#scores").inner_text()) == (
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
    assert "0 in all" in httpx.get(f"{address}decisions?search=nothing+like+it&page=x").text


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
    assert (
        tab.text.count("manager, prematch, 1 season, compact, kept; title, seed 2")
        == len(rows)
        == 38
    )
    assert (tab.fields["seed"], tab.fields["agent"]) == ("2", "greedy")
    dates = re.findall(r'"Date"[^>]*>([\d-]+)', listed(address, order="date", page=3)[0].html)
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
    assert episode.text.count("The table, after 38 rounds") == 6
    stories = re.findall(r'<table class="story">.*?</table>', episode.html, re.DOTALL)
    assert len(stories) == 6
    for table in stories:
        assert (dates := re.findall(r">(\d{4}-\d\d-\d\d)<", table)) == sorted(dates) != []
    for words in ("[skipped]", "Signed", ": relegated", "matches played"):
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
            "practising" in tab.open(tab.response.url.join(f"/decision/{first['episode']}:3")).text
        )
        agent = re.search('href="(agent/[^"]*)"', tab.html)[1]
        assert "The practice before it" in tab.open(tab.response.url.join(f"/{agent}")).text
