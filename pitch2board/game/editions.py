"""The editions of the game. An `Edition` holds everything that differs between them.

The class of a `Rules` object identifies its edition. Kernels are compiled once for all editions,
and branch on values in the world record, where zero means "as in classic".
"""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from pitch2board.game.actions import Action, Consequence
from pitch2board.game.fog import FogAction, FogArenaObservation, FogObservation, add_fog
from pitch2board.game.messages import Voice
from pitch2board.game.observation import ArenaObservation, Observation
from pitch2board.inputs import (
    InputError,
    bundled,
    read_text,
    read_toml,
    tidy_name,
    unknown,
    validated,
)
from pitch2board.sim.engine.state import pack_fog, pack_rules
from pitch2board.sim.fog.rules import FogRules, fog_of
from pitch2board.sim.jit.records import as_array
from pitch2board.sim.rules import Rules
from pitch2board.sim.seat.state import Verdict
from pitch2board.sim.seat.view import View
from pitch2board.vocabulary import DEFAULT_EDITION, Knowledge, squash

_resolved = cache(pkgutil.resolve_name)


@dataclass(frozen=True)
class Edition:
    name: str
    rules_model: type[Rules]
    """The class that validates the edition's rules: `Rules`, or a subclass with more sections."""
    rules_file: Path
    calibration_file: Path
    briefing_file: Path
    action: type[Action]
    """The edition's action class, which also holds its table of verbs."""
    observation: type[Observation]
    tensor_keys: tuple[str, ...]
    """The fields of `envs.core.layout.Features` that the edition's tensor observations include."""
    scripts: tuple[str, ...]
    """The scripted policies that can play the edition, as names in `policies.builtin.SCRIPTS`."""
    add_fields: Callable[[View, dict[str, Any], Voice], None] = lambda view, fields, voice: None
    """A function that adds the edition's extra observation fields to the dict of classic's."""
    switches: tuple[str, ...] = ()
    """The names of the flags in `engine.state.Switches` that the edition turns on."""
    text_class: str = "pitch2board.game.text.tables:Additions"
    """The import path of the class that adds the edition's tables to the text shown to agents."""
    screen_class: str = "pitch2board.game.screen:Screen"
    """The import path of the class that lays out an observation for people.

    This and `text_class` are paths because their packages are in higher import layers.
    """
    usual_knowledge: Knowledge | None = None
    """The default knowledge level. None if the edition hides nothing and has no such setting."""
    base_rules_file: Path | None = None
    """If set, a rules file that supplies every value that this edition's rules files leave out."""
    arena_observation: type[ArenaObservation] = ArenaObservation
    """The subclass of `observation` that a seat of an arena is shown."""

    @cached_property
    def rules(self) -> Rules:
        return self.read_rules(self.rules_file)

    @cached_property
    def briefing(self) -> str:
        return read_text(self.briefing_file)

    def text_additions(self, observation: Observation) -> Any:
        return _resolved(self.text_class)(observation)

    def screen(self, observation: Observation) -> Any:
        return _resolved(self.screen_class)(observation)

    def hand_rules_to(self, worlds: NDArray[Any], rules: Rules) -> None:
        """Write the rules and the edition's switches into worlds that are still zeroed."""
        worlds["rules"] = as_array(pack_rules(rules))
        if fog := fog_of(rules):
            worlds["fog"] = as_array(pack_fog(fog))
        for name in self.switches:
            worlds["switches"][name] = True

    def read_rules(self, path: Path) -> Rules:
        base = read_toml(self.base_rules_file) if self.base_rules_file else {}
        return validated(self.rules_model, _overlaid(base, read_toml(path)), path)

    def knowledge_for(self, given: Knowledge | str | None) -> Knowledge | None:
        if given is not None and self.usual_knowledge is None:
            raise InputError(
                f"knowledge is a factor of the fog edition, and {self.name} has none; "
                "add --edition fog, or leave knowledge out"
            )
        return self.usual_knowledge if given is None else Knowledge.parse(given)


def _overlaid(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    values = dict(base)
    for key, value in own.items():
        name = tidy_name(key) if tidy_name(key) in base else key
        tables = isinstance(value, dict) and isinstance(values.get(name), dict)
        values[name] = _overlaid(values[name], value) if tables else value
    return values


CLASSIC = Edition(
    name=DEFAULT_EDITION,
    rules_model=Rules,
    rules_file=bundled("calibration") / "rules-v1.toml",
    calibration_file=bundled("calibration") / "reference-v1.json",
    briefing_file=bundled("scaffolds") / "prompts" / "briefing.md.jinja",
    action=Action,
    observation=Observation,
    tensor_keys=(
        *("situation", "plan", "squad", "opponent", "opponent_results", "results", "fixtures"),
        *("table", "live", "finances", "contracts", "market", "offers"),
    ),
    scripts=("random", "passive", "greedy", "expert", "learner", "oracle"),
)
FOG = Edition(
    name="fog",
    rules_model=FogRules,
    rules_file=bundled("calibration") / "rules-fog.toml",
    calibration_file=bundled("calibration") / "reference-fog.json",
    briefing_file=bundled("scaffolds") / "prompts" / "fog-briefing.md.jinja",
    action=FogAction,
    observation=FogObservation,
    tensor_keys=(
        *CLASSIC.tensor_keys,
        *("report", "pairings", "evidence", "notices", "scouting", "facilities"),
    ),
    scripts=CLASSIC.scripts,
    add_fields=add_fog,
    switches=(
        *("drawn_style_table", "hidden_ability", "style_habits", "notices", "evidence"),
        *("facilities", "shuffled_rounds", "lost_target_news", "offers_need_spare_players"),
        *("random_concessions", "board_renews_last_season"),
    ),
    text_class="pitch2board.game.fog.display:FogAdditions",
    screen_class="pitch2board.game.fog.display:FogScreen",
    usual_knowledge=Knowledge.ONCE,
    base_rules_file=CLASSIC.rules_file,
    arena_observation=FogArenaObservation,
)
EDITIONS = {edition.name: edition for edition in (CLASSIC, FOG)}


def edition_named(name: object) -> Edition:
    if (found := EDITIONS.get(squash(str(name)))) is None:
        raise unknown("edition", name, EDITIONS)
    return found


def edition_of(rules: Rules) -> Edition:
    models = {edition.rules_model: edition for edition in EDITIONS.values()}
    return next(models[base] for base in type(rules).__mro__ if base in models)


def edition_showing(observation: Observation) -> Edition:
    """Return the edition that an observation comes from, judging by the observation's class."""
    models = {edition.observation: edition for edition in reversed(EDITIONS.values())}
    return next(models[base] for base in type(observation).__mro__ if base in models)


def consequence_of(verdict: Verdict) -> Consequence | None:
    """Return how a command changed the club outside a match, given the command's verdict.

    Returns None unless it went through as a signing, sale, listing, renewal or investment.
    """
    rows = (row for edition in EDITIONS.values() for row in edition.action.verbs.values())
    consequence = next(row.consequence for row in rows if row.code == verdict.verb)
    return consequence if consequence and consequence.effect == verdict.effect else None


def load_rules(path: Rules | str | Path | None = None, edition: str | None = None) -> Rules:
    """Return the rules read from the TOML file `path`, or the edition's default rules if None.

    The edition defaults to classic. If `path` is already a `Rules` object, it is returned
    unchanged, but `InputError` is raised if `edition` is given and does not match it.
    """
    wanted = edition_named(edition or DEFAULT_EDITION)
    if not isinstance(path, Rules):
        return wanted.rules if path is None else wanted.read_rules(Path(path))
    if edition and edition_of(path) is not wanted:
        raise InputError(
            f"those are rules of the {edition_of(path).name} edition, not of {edition}"
        )
    return path
