"""A toy edition beside classic. It adds a rule, a verb, a tactic, a field and a table."""

import json
import pickle
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
from pydantic import ValidationError
from starlette.testclient import TestClient

from pitch2board import (
    Action,
    Episode,
    InputError,
    Observation,
    Rules,
    evaluate,
    load_rules,
    render,
    verify,
)
from pitch2board.analysis import load
from pitch2board.apps.terminal import play_in_terminal
from pitch2board.apps.web.games import Games
from pitch2board.apps.web.playing import GameSite
from pitch2board.apps.web.server import Access, application
from pitch2board.game import simulation
from pitch2board.game.actions import (
    CLASSIC_VERBS,
    Params,
    VerbRow,
    by_name,
    one_of,
    to_action,
    to_command,
)
from pitch2board.game.editions import CLASSIC, EDITIONS, FOG, Edition
from pitch2board.game.observation import StandingPlan
from pitch2board.game.screen import Screen, ScreenSection, row
from pitch2board.game.text.tables import ObservationText, paragraphs, table
from pitch2board.journal.manifest import AgentCard
from pitch2board.runs.calibration import calibrate
from pitch2board.runs.solo import Venue
from pitch2board.sim.jit.records import as_array
from pitch2board.sim.rules import Section, Size
from pitch2board.sim.seat.state import VERB_SLOTS, When
from pitch2board.vocabulary import Tier, WorldSize
from tests.apps.web.pages import Tab
from tests.frozen import facts
from tests.helpers import ONE_WORLD, ROOT, episode, lines_of, make_env, p2b

PEP_TALK = {"action": "PepTalk"}


class PepRules(Section):
    morale: Size


class ToyRules(Rules):
    pep: PepRules


def lift_morale(game, rules):
    club = game.world.clubs[game.world.managed]
    for player in map(game.world.players.__getitem__, club.squad[: club.headcount]):
        player.morale = min(player.morale + rules.pep.morale, 100)


def with_chant(verb):
    chant = (one_of("chant", ("quiet", "loud")),) if "Set" in verb.name and verb.may_have else ()
    return replace(verb, may_have=verb.may_have + chant)


class ToyParams(Params):
    chant: str | None = None


class ToyAction(Action):
    verbs = by_name(
        *map(with_chant, CLASSIC_VERBS),
        VerbRow(
            *("PepTalk", VERB_SLOTS - 1, Tier.RECRUITER, When.OUTSIDE_A_MATCH),
            effect=lift_morale,
            command=("pep", "cheer the squad up"),
        ),
    )
    parameters = tuple(ToyParams.model_fields)

    action: str
    params: ToyParams | None = None


class ToyPlan(StandingPlan):
    chant: str = "quiet"


class ToyObservation(Observation):
    allowed_actions: list[str]
    standing_plan: ToyPlan
    mood: int


def add_mood(view, fields, voice):
    fields["mood"] = min(player.morale for player in view.squad[: view.squad_count])


class ToyText(ObservationText):
    def news(self):
        return paragraphs(super().news(), table("MOOD", "lowest", [[self.seen.mood]]))


class ToyScreen(Screen):
    topics_beside: ClassVar = {"end": ["mood"]}

    def topics(self):
        rows = [row(self.seen.mood, subject=("PepTalk",))]
        return super().topics() | {"mood": [ScreenSection("Mood", ["Lowest"], rows)]}


@cache
def calibration_of(rules):
    return calibrate(rules, 3, 1, [WorldSize.COMPACT]).as_text()


@pytest.fixture
def toy(monkeypatch):
    Path("toy.toml").write_text(CLASSIC.rules_file.read_text() + "[pep]\nmorale = 7\n")
    Path("toy.jinja").write_text(CLASSIC.briefing + "PepTalk adds {{ rules.pep.morale|plain }}.")
    edition = Edition(
        name="toy",
        rules_model=ToyRules,
        rules_file=Path("toy.toml"),
        calibration_file=Path("toy.json"),
        briefing_file=Path("toy.jinja"),
        action=ToyAction,
        observation=ToyObservation,
        add_fields=add_mood,
        text=ToyText,
        screen=ToyScreen,
    )
    monkeypatch.setitem(EDITIONS, "toy", edition)
    return edition


def test_the_new_verb_follows_the_new_rule_in_its_own_tiers_and_moments(toy):
    game = episode(edition="toy", control="inmatch")
    before = game.observe()
    assert before.allowed_actions[-1] == "PepTalk"
    twin = pickle.loads(pickle.dumps(game))
    # Three nights take a little of the 7 back.
    assert game.act(PEP_TALK).mood - twin.act({"action": "Continue"}).mood in (6, 7)
    while not game.observe().live_match:
        game.act({"action": "Continue"})
    assert "cannot be done during a match" in game.act(PEP_TALK).last_action_result
    refused = episode(edition="toy", tier="coach").act(PEP_TALK).last_action_result
    assert "PepTalk was rejected and changed nothing: that is not part of your job" in refused


@pytest.mark.parametrize("chant", [{}, {"chant": "quiet"}, {"chant": "loud"}])
def test_an_optional_parameter_reaches_the_command_and_comes_back(chant):
    action = ToyAction(action="SetTactics", params={"play_style": "Counter"} | chant)
    assert to_action(to_command(action), ToyAction) == action


@pytest.mark.slow
def test_text_terminal_and_browser_offer_what_the_edition_declares(toy, monkeypatch, capsys):
    game = episode(edition="toy")
    assert f"MOOD\nlowest\n{game.observe().mood}\n" in render(game.observe())

    toy.calibration_file.write_text(calibration_of(toy.rules))
    venue = Venue(Path("run"), toy.rules, None, None)
    typist, clicker = (AgentCard(label=x, kind="person", identity={}) for x in ("keys", "mouse"))
    typed = iter(["help", "mood", "chant lo", "go", "pep", "quit"])
    monkeypatch.setattr("builtins.input", lambda prompt: next(typed))
    play_in_terminal(venue, typist, game.spec, 0)
    printed = capsys.readouterr().out
    assert all(words in printed for words in ("cheer the squad up", "quiet, loud", "Lowest"))

    with closing(GameSite(Games(venue, clicker, [game.spec]))) as site:
        tab = Tab("/", TestClient(application(site.routes(), Access(), True), "http://127.0.0.1"))
        assert (tab.fields["chant"], "Mood Lowest" in tab.text) == ("quiet", True)
        tab.press("Plan", chant="loud").press("PepTalk")
    for person in ("keys", "mouse"):
        plan, talk = (line["action"] for line in lines_of("run", person) if "action" in line)
        assert (plan["action"], plan["params"]["chant"], talk) == ("SetTactics", "loud", PEP_TALK)


def test_a_model_plays_the_toy_edition_into_a_run_of_its_own(toy, provider):
    toy.calibration_file.write_text(calibration_of(toy.rules))
    provider.script = lambda request: '{"action": "pep talk"}'
    settings = ONE_WORLD | {"tier": "recruiter", "policy": "passive", "out": "run"}
    runs = evaluate(model="openai/fake", api_base=provider.url, edition="Toy", **settings)
    rows = runs.seasons.set_index("agent")
    assert "PepTalk adds 7." in provider.requests[0]["messages"][0]["content"]
    assert (rows["acted"]["stateless:openai/fake"], set(rows["edition"])) == (70, {"toy"})
    assert rows["expected_score"]["stateless:openai/fake"] > rows["expected_score"]["passive"]
    assert verify("run").difference is None
    with pytest.raises(InputError, match="it is of the toy edition, and this of classic"):
        evaluate(**settings)
    evaluate(**settings | {"out": "classic"})
    with pytest.raises(InputError, match="classic edition, and this of toy"):
        load("classic", "run")


@pytest.mark.parametrize("part", [facts.games, facts.environments, facts.fingerprints])
@pytest.mark.slow
def test_classic_is_the_same_beside_it(toy, part):
    make_env(edition="toy", interface="text").reset()
    assert part() == json.loads((ROOT / "tests/frozen/v1.json").read_text())[part.__name__]


def test_classic_knows_nothing_of_the_toy(toy):
    with pytest.raises(ValidationError):
        episode().act(ToyAction(**PEP_TALK))
    with pytest.raises(InputError, match="unknown key 'pep'"):
        load_rules("toy.toml")
    with pytest.raises(InputError, match="rules of the toy edition, not of classic"):
        Episode(rules=toy.rules, edition="classic")
    with pytest.raises(InputError, match="PepTalk has no kernel"):
        make_env(edition="toy")


@pytest.mark.parametrize("command", ["evaluate", "play", "serve", "simulate", "calibrate"])
def test_every_command_that_makes_an_episode_takes_an_edition(command):
    done = p2b(command, "--edition", "clasic")
    assert (done.returncode, "did you mean 'classic'" in done.stderr) == (2, True)


def test_a_run_with_no_edition_is_classic():
    assert load(ROOT / "tests/frozen/run-v1").manifest.edition == "classic"


def test_a_pickle_of_another_layout_is_read_by_name_or_refused():
    old = np.zeros(1, [("seat", [("step", "i8"), ("market", "i8", 2)])])
    old["seat"] = (7, (3, 4))
    seat = as_array(simulation.restored((json.dumps(old.dtype.descr), old.view(np.uint8))))["seat"]
    assert (seat["step"][0], list(seat["market"][0, :3]), seat["tier"][0]) == (7, [3, 4, 0], 0)
    with pytest.raises(InputError, match="'stadium', of a later pitch2board"):
        simulation.restored(('[["stadium", "<i8"]]', np.zeros(8, np.uint8)))


def test_a_verb_of_another_edition_is_refused_by_every_method_and_harms_nothing():
    game, invest = episode(), FOG.action.of({"action": "Invest", "params": {"facility": "academy"}})
    for method in (game.act, game.play, game.refusal_of, lambda x: game.play(None, x)):
        with pytest.raises(ValidationError):
            method(invest)
    assert game.act({"action": "Continue"}).step == 1
