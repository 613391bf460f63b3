"""A score belongs to the code, the files and the variables that earned it."""

import importlib
import json
import pickle
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from pitch2board import InputError, UnfinishedError, analysis, arena, evaluate
from pitch2board.apps.board.folder import invite
from pitch2board.envs import ClubVectorEnv, arena_env
from tests.agents.test_classes import settings
from tests.apps.board.hosting import new_board, served
from tests.fake_provider import prompt_of, step_of, tool_calling
from tests.helpers import ONE_WORLD, lines_of, p2b

pytestmark = pytest.mark.slow

AGENT = """
import json, logging, tempfile
from pathlib import Path
import numpy as np
{top}
class Agent:
    {member}
    def act(self, observation):
        {act}
        return dict(action="SetTactics", params=dict(play_style=style))
"""


def source(top="", act="style = STYLE", member="pass"):
    return AGENT.format(top=top, act=act, member=member)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def play(policy="agent:Agent", **more):
    return evaluate(**ONE_WORLD | {"policy": policy, "out": "run"} | more)


def styles(runs):
    own = runs.decisions.query("agent != 'greedy'").groupby("agent")["action"]
    chosen = {agent: [x["params"] for x in actions if "params" in x] for agent, actions in own}
    return {agent: {x["play_style"] for x in params} for agent, params in chosen.items()}


def notebook(cell):
    exec(cell, names := {"__name__": "__main__"})
    return names


@pytest.fixture(autouse=True)
def own_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    for name in ("agent", "helper", "deep", "kit", "kit.helper", "kit.agent"):
        sys.modules.pop(name, None)


DOTTED = "class Dotted(dict): __getattr__ = dict.__getitem__\n"
USES = {
    "helper.py": source("from helper import STYLE"),
    "deep.py": source("from helper2 import STYLE"),
    "lazy.py": source(act="from lazy import STYLE as style"),
    "named.py": source("import importlib", "style = importlib.import_module('named').STYLE"),
    "early.txt": source("STYLE = Path('early.txt').read_text().split('\"')[1]"),
    "late.txt": source(act="style = open('late.txt').read().split('\"')[1]"),
    "pooled.txt": source(
        "from concurrent.futures import ThreadPoolExecutor",
        "style = ThreadPoolExecutor().submit(lambda: open('pooled.txt').read()).result()[9:-1]",
    ),
    "awaited.txt": source(
        "import asyncio", "style = (await asyncio.to_thread(Path('awaited.txt').read_text))[9:-1]"
    ).replace("def act", "async def act"),
    "table.txt": source(act="style = str(np.loadtxt('table.txt', str)[2]).strip('\"')"),
}


@pytest.mark.parametrize("file", USES)
def test_an_edit_to_a_file_that_it_uses_is_refused_by_name(file):
    write({"agent.py": USES[file], file: 'STYLE = "Counter"', "unused.py": ""})
    write({"helper2.py": "from deep import STYLE"})
    play()
    write({file: 'STYLE = "Attacking"', "unused.py": "# edited"})
    for seeds in ("1", "1-2"):
        with pytest.raises(InputError, match=f"'agent:Agent' differs in its file {file};"):
            play(seeds=seeds)
    assert styles(play(out="other")) == {"agent:Agent": {"Attacking"}}
    with pytest.raises(InputError, match=file):
        analysis.load("run", "other")
    write({file: 'STYLE = "Counter"'})
    assert styles(play(seeds="1-2")) == {"agent:Agent": {"Counter"}}


@pytest.mark.parametrize("listing", ["Path('shots').glob('*.txt')", "Path('shots').iterdir()"])
def test_a_new_file_in_a_folder_that_it_lists_is_refused(listing):
    numbered = "Path('logs', str(len(os.listdir('logs')))).touch()"
    act = f"style = sorted({listing})[0].read_text(); {numbered}"
    write({"agent.py": source("import os", act), "shots/b.txt": "Counter", "logs/0": ""})
    play()
    play(seeds="1-2")
    write({"shots/a.txt": "Attacking"})
    with pytest.raises(InputError, match=r"differs in its file shots/\*"):
        play(seeds="1-3")


CACHING = """
from pathlib import Path
from pitch2board import render
class Agent:
    caches = {caches}
    def start(self, context):
        self.llm = context.llm
    def act(self, observation):
        kept = Path(f"cache/{{min(observation.step, 35)}}")
        if observation.step >= 35 or not kept.exists():
            reply = self.llm([dict(role="user", content=render(observation))])
            kept.write_text(reply.choices[0].message.content)
        return kept.read_text()
"""


@pytest.mark.parametrize("caches", [[], ["cache"]])
def test_a_cache_that_two_models_share_stops_or_marks_the_second(provider, caches):
    write({"agent.py": CACHING.format(caches=caches), "cache/35": ""})
    provider.script = lambda request: '{"action": "Continue"}'
    evaluate(**settings(provider, "agent:Agent"))
    if not caches:
        with pytest.raises(InputError, match="shares cache/0 with another episode"):
            evaluate(**settings(provider, "agent:Agent", model="small"))
        return
    rows = analysis.summary(evaluate(**settings(provider, "agent:Agent", model="small")))
    marks = {row["model"]: (row["uncalled"], row["suspect"]) for row in rows if row["model"]}
    assert marks == {"big": (0, False), "small": (35, True)}


def test_a_class_that_the_caller_imported_has_its_helpers_and_their_values(monkeypatch, every_core):
    write(
        {
            "agent.py": source("import helper", "style = helper.STYLE"),
            "helper.py": 'STYLE = "Counter"',
        }
    )
    monkeypatch.syspath_prepend(Path.cwd())
    agent, helper = map(importlib.import_module, ("agent", "helper"))
    play(agent.Agent)
    helper.STYLE = "Attacking"
    with pytest.raises(InputError, match=r"variable helper\.STYLE"):
        play(agent.Agent)
    apart = play({"a": agent.Agent, "b": agent.Agent}, out="apart", jobs=2)
    assert styles(apart) == {"a": {"Attacking"}, "b": {"Attacking"}}
    write({"helper.py": 'STYLE = "Defensive"'})
    with pytest.raises(InputError, match=r"helper\.py has changed since it was imported"):
        play(agent.Agent, out="stale")
    importlib.reload(helper)
    with pytest.raises(InputError, match=r"file helper\.py"):
        play(agent.Agent)


@pytest.mark.parametrize(
    ("top", "style", "edit"),
    [
        ("X = {'style': 'Counter'}", "X['style']", "X['style'] = 'Attacking'"),
        ("from jinja2 import Template as T; X = T('Counter')", "X.render()", "X = T('Attacking')"),
        (
            "import pandas; X = pandas.DataFrame({'Counter': [1]})",
            "list(X)[0]",
            "X.columns = ['Balanced']",
        ),
        (f"{DOTTED}X = Dotted(s='Counter')", "X.s", "X['s'] = 'Attacking'"),
        (
            "X = [['Counter'] for _ in range(15)]; [x.extend(X) for x in X]",
            "X[0][0]",
            "X[0][0] = 'Balanced'",
        ),
        ("X = {}", "X.get('style', 'Counter')", "X['style'] = 'Attacking'"),
        ("X = ['Counter']", "X[-1]", "X.append('Attacking')"),
        ("X = np.zeros(2)", "['Counter', 'Attacking'][int(X[0])]", "X[0] = 1"),
        ("import types; X = types.SimpleNamespace(s='Counter')", "X.s", "X.s = 'Attacking'"),
        ("class X:\n def s(): return 'Counter'", "X.s()", "class X:\n def s(): return 'Attacking'"),
    ],
)
def test_an_edit_to_a_notebooks_variable_is_refused(top, style, edit):
    names = notebook(source(top, f"style = {style}"))
    play(names["Agent"])
    play(names["Agent"])
    exec(edit, names)
    with pytest.raises(InputError, match="differs in its variable X"):
        play(names["Agent"])


def test_a_variable_that_refuses_to_become_an_array_does_not_stop_a_run():
    class Symbolic:
        def __array__(self, *args, **kwargs):
            raise TypeError("it has no shape")

    matrix = Symbolic()

    class Holder:
        def act(self, observation):
            return {"action": "Continue"} if matrix else None

    assert evaluate(policy=Holder, jobs=1, **ONE_WORLD).seasons["finished"].all()


def test_a_flag_that_the_class_does_not_read_is_no_part_of_it():
    top = "import argparse; args = argparse.Namespace(style='Counter', seeds='1')"
    names = notebook(source(top, "style = args.style"))
    play(names["Agent"])
    names["args"].seeds = "1-2"
    play(names["Agent"], seeds="1-2")
    names["args"].style = "Attacking"
    with pytest.raises(InputError, match=r"variable args\.style"):
        play(names["Agent"])


def test_a_file_behind_a_warm_cache_is_seen_and_the_class_can_take_two_seats():
    top = "import functools, threading\nLOCK = threading.Lock()\n"
    top += "@functools.cache\ndef kept(): return open('style.txt').read()"
    write({"style.txt": "Counter"})
    names = notebook(source(top, "with LOCK: style = kept()"))
    names["kept"]()
    play(names["Agent"])
    assert styles(arena(policy=names["Agent"], seats=2, **ONE_WORLD))["Agent"] == {"Counter"}
    write({"style.txt": "Attacking"})
    with pytest.raises(InputError, match=r"file style\.txt"):
        play(names["Agent"])


def test_a_module_that_was_edited_before_its_first_run_or_set_since_plays_as_it_is(
    provider, monkeypatch, ask_only
):
    ask_only(2)
    start = "def start(self, context): self.llm = context.llm"
    act = "self.llm([dict(role='user', content=T.render())]); style = 'Counter'"
    write({"agent.py": source("from jinja2 import Template; T = Template('Old')", act, start)})
    monkeypatch.syspath_prepend(Path.cwd())
    agent = importlib.import_module("agent")
    write({"agent.py": Path("agent.py").read_text().replace("Counter", "Attacking")})
    with pytest.raises(InputError, match="has changed since it was imported"):
        evaluate(**settings(provider, agent.Agent))
    importlib.reload(agent).T = agent.Template("New")
    provider.script = lambda request: "Hello"
    evaluate(**settings(provider, "agent:Agent", seeds="1-2"))
    assert {request["messages"][0]["content"] for request in provider.requests} == {"New"}


@pytest.mark.parametrize(
    ("top", "count"),
    [
        (
            "import random; R = random.Random(0); FIRST = R.getstate()",
            "38 * (R.getstate() != FIRST) * (not observation.step); R.random()",
        ),
        ("import datetime; D = {'n': 0, 'day': datetime.date.min}", "D['n']; D['n'] += 1"),
        ("def more(seen=[]): seen.append(1); return len(seen) - 1", "more()"),
    ],
)
def test_generators_and_default_arguments_start_afresh_too(top, count):
    names = notebook(source(top, f"n = {count}; style = 'Attacking' if n >= 38 else 'Counter'"))
    assert styles(play(names["Agent"], seeds="1-2")) == {"Agent": {"Counter"}}


def test_an_edit_to_what_a_class_closes_over_is_refused():
    def made(style):
        class Agent:
            def act(self, observation):
                return {"action": "SetTactics", "params": {"play_style": style}}

        return Agent

    play(made("Counter"))
    with pytest.raises(InputError, match=r"variable .*style"):
        play(made("Attacking"))


def test_logs_caches_scratch_files_and_a_librarys_own_files_are_no_part_of_it():
    act = """logging.getLogger('mine').warning('step'); LOG.append(1); STEPS['all'] += 1
        print(observation.step, file=open('log.txt', 'a'))
        Path('cache/n').write_text(Path('cache/n').read_text() + '1')
        with tempfile.NamedTemporaryFile('w+', dir='.') as file: open(file.name).read()
        import library; library.look_around(); style = 'Counter'"""
    top = "LOG, STEPS = [], {'all': 0}\n"
    top += "logging.getLogger('mine').handlers = [logging.FileHandler('a.log')]"
    library = "def look_around(): open('its.db', 'a').write(open('its.db').read()[:1])"
    write({"cache/n": "", "its.db": "x", "site-packages/library.py": library})
    sys.path.append(str(Path("site-packages").absolute()))
    names = notebook(source(top, act, "caches = ['cache']"))
    for seeds in ("1-2", "1-3"):
        assert play(names["Agent"], seeds=seeds).seasons["finished"].all()
        write({"site-packages/library.py": f"{library} # {seeds}", "log.txt": ""})
    assert len(names["LOG"]) == len(Path("cache/n").read_text()) == 3 * 38
    sys.modules.pop("library")


@pytest.mark.parametrize(
    "form", ["{}/agent.py", "{}/../{}/agent.py", "../{cwd}/{}/agent.py", "{root}/{}/agent.py"]
)
def test_files_of_one_name_each_play_their_own_code(form):
    for folder, style in (("old", "Counter"), ("new", "Attacking")):
        write(
            {
                f"{folder}/agent.py": source(
                    "import helper", "import lazy; style = helper.A + lazy.B"
                )
            }
        )
        write(
            {f"{folder}/helper.py": f"A = {style[:2]!r}", f"{folder}/lazy.py": f"B = {style[2:]!r}"}
        )
    where = {"cwd": Path.cwd().name, "root": Path.cwd()}
    policy = ",".join(f"{x}={form.format(x, x, **where)}:Agent" for x in ("old", "new"))
    assert styles(play(policy)) == {"old": {"Counter"}, "new": {"Attacking"}}


LESSONS = """lessons = Path('lessons.txt')
        style = 'Attacking' if lessons.exists() and lessons.read_text() else 'Counter'
        if observation.step == 37: lessons.write_text('Attack.')"""


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_file_that_links_its_episodes_stops_it(jobs, every_core):
    write({"agent.py": source(act=LESSONS), "lessons.txt": ""})
    for at_once in (jobs, 1):
        with pytest.raises(InputError, match=r"shares lessons\.txt .* needs --practice"):
            play(seeds="1-3", jobs=at_once)
    rows = {row["agent"]: row for row in analysis.summary(analysis.load("run"))}
    assert rows["agent:Agent"]["rank"] is None


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_variable_that_would_link_its_episodes_starts_afresh_in_each(jobs, every_core):
    act = "style = 'Attacking' if len(SEEN) >= 38 else 'Counter'; SEEN.append(1)"
    names = notebook(source("SEEN = []", act))
    for seeds, at_once in (("1-3", jobs), ("1-4", 1)):
        assert styles(play(names["Agent"], seeds=seeds, jobs=at_once)) == {"Agent": {"Counter"}}


def test_a_file_that_is_edited_during_the_run_stops_it(provider, ask_only):
    ask_only(2)

    def edits(request):
        write({"prompt.txt": "Another prompt."})  # on a thread that is not the agent's
        return '{"action": "Continue"}'

    start = "def start(self, c): self.llm, self.text = c.llm, open('prompt.txt').read()"
    act = "self.llm([dict(role='user', content=self.text)]); style = 'Counter'"
    write({"agent.py": source(act=act, member=start), "prompt.txt": "A prompt."})
    provider.script = edits
    with pytest.raises(InputError, match=r"has played with another prompt\.txt"):
        evaluate(**settings(provider, "agent:Agent", seeds="1-2", jobs=1))
    assert {request["messages"][0]["content"] for request in provider.requests} == {"A prompt."}


def test_an_attempt_at_a_board_and_a_stored_answer_are_held_to_the_same_files(monkeypatch):
    crash = "assert observation.step < 5; style = open('late.txt').read()"
    write({"agent.py": source(act=crash), "late.txt": "Counter"})
    monkeypatch.setenv("P2B_TOKEN", invite(board := new_board(seeds=1), "Lab", 1))
    address = play("passive", out="asked").decisions["address"].iloc[0]
    asking = ("ask", "asked", address, "--policy", "agent:Agent", "--futures", 1)
    with served(board) as url:
        with pytest.raises(UnfinishedError):
            evaluate(policy="agent:Agent", board=url, out="run", quiet=True)
        assert p2b(*asking).returncode == 0
        write({"late.txt": "Attacking"})
        with pytest.raises(InputError, match=r"file late\.txt"):
            evaluate(policy="agent:Agent", board=url, out="run", quiet=True)
    assert "another late.txt" in p2b(*asking).stderr


GLOBAL_CLIENT = """
from pitch2board import render
import builtins  # stands for a framework, whose globals outlast the agent's module
class Agent:
    def start(self, context):
        builtins.LLM = context.llm
    def act(self, observation):
        turn = [dict(role="user", content=render(observation))]
        return builtins.LLM(turn).choices[0].message.content
"""


@pytest.mark.parametrize("run", [evaluate, arena])
def test_a_global_client_never_serves_another_agent_or_episode(provider, run, ask_only):
    ask_only(6)
    own = {"big": "Counter", "small": "Attacking"}
    provider.script = lambda r: json.dumps({"action": "SetTactics", "play_style": own[r["model"]]})
    write({"agent.py": GLOBAL_CLIENT})
    runs = run(**settings(provider, "agent:Agent", model="big,small", seeds="1-2"))
    assert {f"Agent:{x}": {style} for x, style in own.items()}.items() <= styles(runs).items()
    assert set(runs.seasons[runs.seasons["scaffold"] == "Agent"]["calls"]) == {6}


def test_a_class_that_cannot_be_copied_takes_turns_in_this_process(provider, ask_only):
    ask_only(5)
    names = notebook(source("LEFT = (n for n in range(99))", "next(LEFT); style = 'Counter'"))
    evaluate(**settings(provider, names["Agent"], model="big,small"))
    assert next(names["LEFT"]) == 2 * 5


def test_a_log_that_it_leaves_open_is_whole_when_the_run_ends():
    top, act = "LOG = open('log.txt', 'a')", "LOG.write('.'); style = 'Counter'"
    write({"agent.py": source(top, act)})
    play("a=agent:Agent,b=agent:Agent")
    assert len(Path("log.txt").read_text()) == 2 * 38


def test_a_crash_of_its_process_leaves_the_episode_to_resume():
    act = "observation.step == 5 and Path('crash').exists() and os._exit(1); style = 'Counter'"
    write({"agent.py": source("import os", act), "crash": ""})
    with pytest.raises(UnfinishedError) as caught:
        play("a=agent:Agent,b=agent:Agent")
    assert "process crashed" in caught.value.failures[0].message
    Path("crash").unlink()
    assert play("a=agent:Agent,b=agent:Agent").seasons["finished"].all()


@pytest.mark.parametrize("key", ["anything", "HighPress", "not-needed"])
@pytest.mark.parametrize("scaffold", ["memory", "tests.agents.own_classes:Chatty"])
def test_hiding_a_key_never_changes_play(provider, monkeypatch, key, scaffold, ask_only):
    ask_only(3)
    note = "Do not change anything: not-needed"
    reply = f'<notebook>{note}</notebook>{{"action": "SetTactics", "play_style": "HighPress"}}'
    monkeypatch.setenv("OPENAI_API_KEY", key)
    provider.script = lambda request: reply
    assert list(styles(evaluate(**settings(provider, scaffold))).values()) == [{"HighPress"}]
    assert note in json.dumps(provider.requests[-1]["messages"])


def test_tools_asks_for_one_call_and_cannot_read_two_different_ones(provider, ask_only):
    ask_only(3)
    tactics = ("SetTactics", {"play_style": "Counter"})

    def twice(request):
        return tool_calling(request, tactics, tactics if step_of(request) else ("Continue", {}))

    provider.script = twice
    row = evaluate(**settings(provider, "tools")).seasons.query("agent != 'greedy'").iloc[0]
    assert (row["unreadable"], row["malformed"], row["skipped"]) == (1, 2, 38 - 3)
    assert all(request["parallel_tool_calls"] is False for request in provider.requests)
    assert "2 actions, and a decision takes only one" in prompt_of(provider.requests[1])
    assert re.search(
        "SetTactics.*Continue", next(x for x in lines_of("run", "tools") if "answer" in x)["answer"]
    )


@pytest.mark.parametrize("make", [arena_env, lambda **keywords: ClubVectorEnv(2, **keywords)])
def test_pickled_copies_of_an_unseeded_environment_play_different_worlds(make):
    packed = pickle.dumps(make(world="compact"))
    seeds = set()
    for _ in range(4):
        info = pickle.loads(packed).reset()[1]
        seeds.add(str(np.asarray(info.get("seat_0", info)["seed"])))
    assert len(seeds) == 4


@pytest.mark.parametrize("where", ["as it is imported", "as it plays"])
def test_an_environment_variable_that_a_class_reads_is_part_of_it(where, monkeypatch):
    read = 'os.environ.get("STYLE", "Counter")'
    Path("styled.py").write_text(
        f"import os\nSTYLE = {read if where == 'as it is imported' else None}\n"
        "OTHERS = os.getenv('MY_KEY'), os.getenv('SERVER'), os.getenv('SLURM_JOB_ID')\n"
        "class Styled:\n"
        "    def act(self, observation):\n"
        f"        style = {'STYLE' if where == 'as it is imported' else read}\n"
        "        return {'action': 'SetTactics', 'params': {'play_style': style}}\n"
    )
    evaluate(policy="styled:Styled", out="run", **ONE_WORLD)
    for name, value in {"MY_KEY": "a", "SERVER": "http://127.0.0.1:1", "SLURM_JOB_ID": "7"}.items():
        monkeypatch.setenv(name, value)
    evaluate(policy="styled:Styled", out="run", **ONE_WORLD)
    monkeypatch.setenv("STYLE", "Attacking")
    with pytest.raises(InputError, match=r"differs in its variable \$STYLE"):
        evaluate(policy="styled:Styled", out="run", **ONE_WORLD)
