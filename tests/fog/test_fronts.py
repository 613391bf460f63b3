import json
import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from pitch2board import Episode, InputError, analysis, evaluate, explain, load_rules, verify
from pitch2board.envs import ClubVectorEnv
from pitch2board.game.editions import FOG
from pitch2board.game.text.replies import read_reply
from tests.fake_provider import continues
from tests.helpers import ONE_WORLD, ONE_WORLD_FLAGS, finished, make_env, p2b, started

IN_FOG = ONE_WORLD | {"edition": "fog"}


@pytest.mark.parametrize("command", ["evaluate quick", "play", "serve"])
def test_knowledge_in_classic_is_refused_by_name(command):
    done = p2b(*command.split(), "--knowledge", "told")
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "classic has none" in line, "--edition fog" in line) == (2, True, True)


def test_so_it_is_in_python_and_editions_are_never_mixed():
    for make in (Episode, make_env):
        with pytest.raises(InputError, match="classic has none"):
            make(knowledge="once")
    with pytest.raises(InputError, match="told, kept, once"):
        Episode(edition="fog", knowledge="some")
    evaluate(policy="passive", out="fog", **IN_FOG)
    evaluate(policy="passive", out="classic", **ONE_WORLD)
    for mix in (
        lambda: analysis.load("fog", "classic"),
        lambda: evaluate(policy="passive", out="fog", **ONE_WORLD),
    ):
        with pytest.raises(
            InputError, match=r"fog edition, and this of classic($|; give --edition fog)"
        ):
            mix()


def test_a_rules_file_holds_only_what_differs():
    Path("mine.toml").write_text(FOG.rules_file.read_text() + "[Match]\nHome-Advantage = 0\n")
    rules = load_rules("mine.toml", "fog")
    assert (rules.match.home_advantage, rules.match.fouls) == (0, load_rules().match.fouls)


def test_the_new_verbs_are_read_as_loosely_as_the_old():
    invest = read_reply("{action: 'invest', facility: 'Academy'}", FOG.action)
    assert invest.as_dict() == {"action": "Invest", "params": {"facility": "academy"}}
    assert (
        read_reply('{"action": "search market", "position": "cb"}', FOG.action).params.position
        == "CB"
    )


def test_the_track_runs_a_model_under_both_scaffolds_at_every_level(provider):
    provider.script = continues
    done = p2b(
        "evaluate",
        "knowledge",
        "--model",
        "openai/m",
        "--api-base",
        provider.url,
        *ONE_WORLD_FLAGS,
        "--out",
        "run",
    )
    assert "PRICE OF LEARNING" in done.stdout, done.stderr
    assert "RECALL" in p2b("report", "run", "--full").stdout
    sent = [" ".join(message["content"] for message in r["messages"]) for r in provider.requests]
    counts = [
        sum(words in text for text in sent)
        for words in ("TRUE STYLE TABLE", "mean_less_ovr", "shown ONCE")
    ]
    assert counts == [76, 152, 76]
    assert explain("run", "memory:openai/m", 1, quiet=True).decisions["value"].notna().any()
    assert not verify("run").differences
    address = analysis.load("run").decisions.query("agent != 'greedy'")["address"].iloc[20]
    shown = json.loads(p2b("show", "run", address, "--format", "json").stdout)
    assert shown["messages"] in [request["messages"] for request in provider.requests]


def test_a_private_salt_gives_another_table():
    tables = [
        Episode(edition="fog", knowledge="told", salt=salt).observe().style_table for salt in "ab"
    ]
    assert tables[0] != tables[1]


def test_a_cluster_plays_the_same():
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1, processes=False, host="127.0.0.1", protocol="tcp", dashboard_address=None
    ) as cluster:
        there = evaluate(
            policy="learner", out="there", scheduler=cluster.scheduler_address, **IN_FOG
        )
    assert list(there.seasons["digest"]) == list(
        evaluate(policy="learner", **IN_FOG).seasons["digest"]
    )


@pytest.mark.slow
def test_a_person_plays_a_season():
    typed = "invest academy\nsearch st\nfacilities\nscouted\nrecords\nnotices\nhelp\n" + "c\n" * 150
    game = ("--edition", "fog", "--knowledge", "told", "--world", "compact")
    done = finished(started("play", *game, "--out", "run"), typed)
    for words in ("Building has begun", "Style reading", "Our true edge", "Notices", "you scored"):
        assert words in done.stdout, done.stderr
    assert not verify("run").differences


def test_simulate_takes_the_edition():
    for edition in ("classic", "fog"):
        assert (
            p2b(
                "simulate",
                "--edition",
                edition,
                "--world",
                "compact",
                "--seasons",
                1,
                "--out",
                edition,
            ).returncode
            == 0
        )
    assert Path("fog/matches.csv").read_text() != Path("classic/matches.csv").read_text()


@pytest.mark.parametrize("actions", ["full", "simple"])
@pytest.mark.parametrize("tier", ["coach", "recruiter", "manager"])
def test_masked_actions_are_never_rejected(tier, actions):
    env = gymnasium.make(
        f"pitch2board/{tier.title()}-v0", edition="fog", world="compact", actions=actions
    ).unwrapped
    check_env(env, skip_render_check=True)
    env.reset(seed=1)
    env.action_space.seed(1)
    outcomes, ended = set(), False
    while not ended:
        observation, _, ended, _, info = env.step(env.sample_action())
        outcomes.add(info["outcome"])
        assert env.observation_space.contains(observation)
    assert "rejected" not in outcomes
    assert ("facilities" in observation) == (tier == "manager")
    assert tier != "manager" or any(site.upkeep for site in env.episode.observe().facilities)


@pytest.mark.parametrize("actions", ["full", "simple"])
@pytest.mark.slow
def test_a_vector_agrees_with_a_pickled_environment(actions):
    keywords = {
        "edition": "fog",
        "knowledge": "kept",
        "world": "compact",
        "seasons": 3,
        "actions": actions,
    }
    vector, env = ClubVectorEnv(2, **keywords), make_env(**keywords)
    vector.reset(seed=[1, 2])
    env.reset(seed=2)
    for step in range(70):
        env = pickle.loads(pickle.dumps(env)) if step == 50 else env
        many, one = (
            vector.step(vector.policy_action("learner"))[0],
            env.step(env.policy_action("learner"))[0],
        )
    assert all(np.array_equal(many[key][1], one[key]) for key in one)
    assert all(one[key].any() for key in ("pairings", "evidence", "notices", "facilities"))


def test_the_memory_scaffold_works_in_the_text_environment():
    env = make_env(edition="fog", tier="coach", interface="text", scaffold="memory")
    env.reset(seed=1)
    env.step('<notebook>Rest P1 in May</notebook>{"action": "Continue"}')
    assert "Rest P1 in May" in env.copy().step('{"action": "Continue"}')[0][1]["content"]
