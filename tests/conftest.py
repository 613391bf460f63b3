import os
import re
import signal
import socket
from pathlib import Path

import pytest

from pitch2board.startup import collect_seldom

# Before litellm is imported: no test can see this machine's keys, endpoints or proxies,
# or load them from a .env file.
_PROVIDER_VARIABLE = re.compile(
    r"KEY|TOKEN|SECRET|API_BASE|BASE_URL|PROXY|^(OPENAI|ANTHROPIC|CLAUDE|CODEX|AZURE|AWS|GEMINI"
    r"|GOOGLE|VERTEX|OLLAMA|OPENROUTER|DEEPSEEK|HOSTED_VLLM|LITELLM|P2B|SSL_CERT_FILE)",
    re.IGNORECASE,
)
for name in [name for name in os.environ if _PROVIDER_VARIABLE.search(name)]:
    del os.environ[name]
os.environ |= {
    "OPENBLAS_NUM_THREADS": "1",  # idle ones spin in each process that a test starts
    "LOKY_MAX_CPU_COUNT": "1",  # pytest's workers use every core; see the fixture every_core
    "PYTHONPATH": str(Path(__file__).resolve().parents[1]),
    "SSL_CERT_DIR": os.devnull,  # no test needs TLS, and each client would load every certificate
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
}
collect_seldom()
# A shell's background job ignores Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    resolve = socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        assert host in ("127.0.0.1", "127.0.0.2", "localhost", None), f"a test reached for {host}"
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


# The tests of these folders are about playing, so each plays its own episodes.
_PLAYING_THEIR_OWN = {"frozen", "game", "runs"}


@pytest.fixture(scope="module")
def scripts_played_once(tmp_path_factory):
    from tests import shared_play

    folder = tmp_path_factory.getbasetemp()
    folder = (folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / "journals"
    folder.mkdir(exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(shared_play.VARIABLE, str(folder))
        shared_play.share(patch.setattr)
        yield


@pytest.fixture(scope="module", autouse=True)
def shared_journals(request):
    if request.path.parent.name not in _PLAYING_THEIR_OWN:
        request.getfixturevalue("scripts_played_once")


@pytest.fixture
def every_core(monkeypatch):
    """Let the package start worker processes, which cost each test a few seconds."""
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT")


@pytest.fixture
def provider():
    from tests.fake_provider import FakeProvider

    with FakeProvider() as server:
        yield server


@pytest.fixture
def no_back_off(monkeypatch):
    monkeypatch.setattr("pitch2board.agents.models.retries._LONGEST_BACK_OFF", 0)


# The suites that need more than the `test` extra: each one's folder, make targets and needs.
_OTHER_SUITES = {
    "rl": ("test-rl", "needs PyTorch and Stable-Baselines3"),
    "frameworks": ("test-trl test-minari test-verifiers test-atif", "each needs its framework"),
    "real_clis": ("test-clis", "needs Node.js and the agent CLIs"),
    "real_model": ("test-model", "needs a model's weights and a local server"),
}
collect_ignore = list(_OTHER_SUITES)


def pytest_terminal_summary(terminalreporter, config):
    if config.args_source is not pytest.Config.ArgsSource.ARGS:
        terminalreporter.section("other suites, which make test-all runs")
        for folder, (targets, needs) in _OTHER_SUITES.items():
            terminalreporter.line(f"tests/{folder}: {needs}; make {targets}")
        terminalreporter.line("tests/frozen on the oldest dependencies: make test-bounds")


# A test that asks for one of these plays whole runs, calls a model or opens a browser.
_SLOW_FIXTURES = {"provider", "every_core", "app", "browser", "own_copy", "http_server", "found"}
_SLOW_FIXTURES |= {"ladder", "grid", "hostile", "played", "episode_id", "forgetful", "cluster"}
# The longest files start first, so that no worker is left with one at the end.
_LONGEST = """reports classes playing entering runs docs inspect own_code answers every_field
    precision version_3 determinism version_1 attempts viewer board_site hidden_bills model_workers
    sandbox agent_clis scores explain requests guards choices frameworks memory run_folders
    stateless crashes going_on simulate""".split()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if _SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker("slow")
    places = {f"test_{name}": place for place, name in enumerate(_LONGEST)}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))
