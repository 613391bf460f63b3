"""What the commands share: options, exit statuses, and the writing of results and errors."""

import os
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import BadParameter
from typer.core import TyperCommand

from pitch2board.inputs import InputError
from pitch2board.output import SafeStderr, silence, single_line, write_whole
from pitch2board.sim.spec import items_of
from pitch2board.vocabulary import FUTURES, choice_among

if TYPE_CHECKING:
    from pitch2board.sim.rules import Rules
    from pitch2board.sim.spec import EpisodeSpec

CHECK_FAILED, BAD_INPUT, UNFINISHED = 1, 2, 3

_OF_ONE_MODEL = ("price", "api_base")  # the last would go to every model, and give wrong figures


def flag(*names: str, metavar: str, help: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False, **more)


def wants_json(form: str) -> bool:
    return choice_among("format", form, ("table", "json")) == "json"


RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]
TableOrJson = Annotated[str, flag("--format", metavar="F", help="table or json.")]
Futures = Annotated[
    int | None,
    flag(metavar="N", help=f"Rollouts to value a decision [as stored, or else {FUTURES}]."),
]
Scheduler = Annotated[str | None, flag(metavar="ADDRESS", help="Work on this Dask cluster.")]
RunFolders = Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run folders.")]
Baseline = Annotated[
    str | None,
    flag(metavar="AGENT", help="Also compare each agent with this one. Z stays against greedy."),
]
Compare = Annotated[
    list[str] | None, flag(metavar="A,B", help="A comparison that matters. May be repeated.")
]
EditionName = Annotated[str | None, flag(metavar="E", help="The game: classic or fog [classic].")]
RulesFile = Annotated[Path | None, flag(metavar="FILE", help="Rules of your own.")]
CalibrationFile = Annotated[Path | None, flag(metavar="FILE", help="Calibration for --rules.")]
Salt = Annotated[str | None, flag(metavar="TEXT", help="A secret, for private worlds [P2B_SALT].")]
Participants = Annotated[bool, typer.Option("--participants", help="Give each person a row.")]

# The web apps.
Host = Annotated[str, flag(metavar="ADDRESS", help="Where to listen [127.0.0.1].")]
Port = Annotated[int, flag(metavar="N", min=0, max=65535, help="Port [any that is free].")]
PublicUrl = Annotated[str | None, flag(metavar="URL", help="The address behind a proxy.")]
NoOpen = Annotated[bool, typer.Option("--no-open", help="Only print the address.")]

# Agents, and what they cost.
Policies = Annotated[
    list[str] | None, flag(metavar="P", help="A script, or module:Class. LABEL=P names it.")
]
Models = Annotated[
    list[str] | None,
    flag(metavar="M", help="A litellm name, or a [models] table. LABEL=M names it."),
]
Scaffolds = Annotated[
    list[str] | None,
    flag(
        metavar="S",
        help="stateless, memory, tools, claude-code, codex, pi, module:Class, or a TOML file. "
        "LABEL=module:Class names a class.",
    ),
]
ModelsFile = Annotated[Path | None, flag(metavar="FILE", help="[models.NAME] tables.")]
ApiBase = Annotated[str | None, flag(metavar="URL", help="The models' endpoint.")]
Price = Annotated[str | None, flag(metavar="IN,OUT", help="Dollars per million tokens.")]
Efforts = Annotated[list[str] | None, flag(metavar="E", help="Such as low or high.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only estimate the cost and time.")]
Observations = Annotated[list[str] | None, flag(metavar="F", help="text or json.")]
MaxCost = Annotated[
    float | None, flag(metavar="USD", help="Spending cap for the whole run. A resume remembers it.")
]

# The factors of a track, each of which takes a list.
TrackName = Annotated[
    str,
    typer.Argument(
        help="quick, model, agent, ladder, control, horizon, dynasty, knowledge, or a file."
    ),
]
_Many = list[str] | None
Tiers = Annotated[_Many, flag(metavar="T", help="coach, recruiter or manager.")]
Controls = Annotated[_Many, flag(metavar="C", help="prematch or inmatch.")]
Horizons = Annotated[_Many, flag(metavar="N", help="The horizon, 1 to 10.")]
Scenarios = Annotated[_Many, flag(metavar="S", help="crisis, moneyball, rebuild, title, all.")]
Seeds = Annotated[_Many, flag(metavar="42-49", help="Numbers and ranges.")]
Repeats = Annotated[str | None, flag(metavar="N", help="Times that each world is played.")]
Worlds = Annotated[_Many, flag(metavar="W", help="medium (120 clubs) or compact (40).")]
Knowledges = Annotated[_Many, flag(metavar="K", help="In fog: told, kept or once.")]

# The settings of a single episode.
OneTier = Annotated[str, flag(metavar="T", help="coach, recruiter or manager [manager].")]
OneScenario = Annotated[str, flag(metavar="S", help="crisis, moneyball, rebuild, title [rebuild].")]
OneSeed = Annotated[str, flag(metavar="N", help="The world's seed [42].")]
OneControl = Annotated[str, flag(metavar="C", help="prematch or inmatch [prematch].")]
OneHorizon = Annotated[str, flag(metavar="N", help="1 to 10 [1].")]
OneWorld = Annotated[str, flag(metavar="W", help="medium or compact [medium].")]
OneKnowledge = Annotated[str | None, flag(metavar="K", help="In fog: told, kept or once [once].")]
Repeat = Annotated[int, flag(metavar="N", min=0, help="Raise it to replay a world in a run [0].")]


def one_episode(flags: dict[str, Any]) -> tuple["EpisodeSpec", "Rules"]:
    """The episode and the rules that the flags of `p2b play` or `p2b serve` name."""
    from pitch2board.game.editions import edition_of, load_rules
    from pitch2board.sim.spec import SOLO_SETTINGS, EpisodeSpec

    rules = load_rules(flags["rules"], flags["edition"])
    settings = {name: flags[name] for name in SOLO_SETTINGS}
    settings["knowledge"] = edition_of(rules).knowledge_for(flags["knowledge"])
    return EpisodeSpec.of(**settings), rules


def complain(message: str) -> None:
    print(f"p2b: {single_line(message)}", file=SafeStderr())


@contextmanager
def resumable() -> Iterator[None]:
    """Turn Ctrl-C into a one-line message and the exit status for unfinished work."""
    try:
        yield
    except KeyboardInterrupt:
        complain("interrupted; the same command resumes")
        if sum(not thread.daemon for thread in threading.enumerate()) > 1:
            os._exit(UNFINISHED)  # an ordinary exit would wait for the calls in flight
        sys.exit(UNFINISHED)


def emit(text: str, out: Path | None = None) -> None:
    """Write a result to the file `out`, or else to standard output, always as UTF-8."""
    if out is None:
        try:
            sys.stdout.buffer.write(text.encode())
            sys.stdout.flush()
        except BrokenPipeError:  # the reader, such as `head`, has had enough
            silence(sys.stdout)
        return
    check_writable(out)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_whole(out, text.encode())
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}") from None


def check_writable(out: Path) -> None:
    from pitch2board.journal.folder import is_part_of_a_run

    if is_part_of_a_run(out):
        raise InputError(f"{out} is part of a run, and would be lost; choose another --out")


class RepeatsMentioned(TyperCommand):
    """A command that says when it keeps only a flag's last value, which scripts may rely on."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for flag, count in Counter(given).items():
            if count > 1 and not (flag.multiple or getattr(flag, "is_flag", False)):
                if flag.name in _OF_ONE_MODEL and len(items_of(values.get("model") or [])) > 1:
                    remedy = "For each model's own, give --models FILE."
                    raise BadParameter(f"{flag.opts[0]} takes one, for all models. {remedy}", ctx)
                complain(f"{flag.opts[0]} takes one value, so only the last is used.")
        return super().parse_args(ctx, args)
