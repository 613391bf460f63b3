import pytest

from tests.helpers import ONE_WORLD, ONE_WORLD_FLAGS, fresh_python, p2b

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (
            ["evaluate", "quick", "--tier", "boss"],
            "tier 'boss'; choose from coach, recruiter, manager",
        ),
        (["evaluate", "quick", "--scenario", "titel"], "crisis, moneyball, rebuild, title"),
        (["evaluate", "quick", "--seeds", "49-42"], "such as 42, 42-49"),
        (["evaluate", "quick", "--seeds", "a-b"], "bad seeds 'a-b'"),
        (["evaluate", "quick", "--seasons", "11"], "from 1 to 10"),
        (["evaluate", "lader"], "did you mean 'ladder'"),
        (["evaluate", "absent.toml"], "cannot read absent.toml"),
        (["evaluate"], "give --model or --policy"),
        (["evaluate", "--policy", "absent:Agent"], "cannot import 'absent'"),
        (["report", "nowhere", "--out", "figure.pdf"], "no format is known for .pdf"),
        (["verify", "nowhere"], "not a run folder"),
        (["serve", "--name", "greedy"], "cannot be used"),
        (["report", "nowhere"], "not a run folder"),
        (["report", "nowhere", "--format", "pdf"], "table, json, csv"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(arguments, words):
    done = p2b(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    (line,) = done.stderr.splitlines()
    assert words in line


def test_results_go_to_standard_output_and_progress_to_standard_error():
    done = p2b("evaluate", "quick", *ONE_WORLD_FLAGS)
    assert done.stdout.startswith("As Coach, greedy leads")
    assert "3 of 3 episodes to play" in done.stderr
    assert p2b("report", "runs/quick").stdout == done.stdout


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import pitch2board.apps.cli", {"numba", "litellm", "pandas", "gymnasium"}),
        ("import pitch2board.analysis", {"numba", "litellm"}),
        (
            f"import pitch2board; pitch2board.evaluate('quick', **{ONE_WORLD})",
            {"litellm"},
        ),
    ],
)
def test_heavy_libraries_load_only_when_needed(code, absent):
    assert not absent & set(fresh_python(f"{code}; import sys; print(*sys.modules)").split())
