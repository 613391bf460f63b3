"""An edition is one game: all that differs from another's is here.

It travels with its rules, whose class tells it. Kernels are compiled once for all editions, and
branch on values in the record, where zero means "as in classic".
"""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from pitch2board.basics.errors import InputError, unknown
from pitch2board.basics.files import bundled, read_text, read_toml, tidy_name, validated
from pitch2board.basics.vocabulary import DEFAULT_EDITION, Knowledge, squash
from pitch2board.engine.rulebook import pack_fog, pack_rules
from pitch2board.game.actions import Action
from pitch2board.game.core.seat import Verdict
from pitch2board.game.core.view import View
from pitch2board.game.fog import FogAction, FogObservation
from pitch2board.game.fog_translation import add_fog
from pitch2board.game.messages import Voice
from pitch2board.game.observation import Observation
from pitch2board.game.verb_table import Consequence
from pitch2board.jit.records import as_array
from pitch2board.settings.fog_rules import FogRules, fog_of
from pitch2board.settings.rules import Rules

_resolved = cache(pkgutil.resolve_name)


@dataclass(frozen=True)
class Edition:
    name: str
    rules_model: type[Rules]
    """`Rules`, or a subclass with more sections."""
    rules_file: Path
    calibration_file: Path
    briefing_file: Path
    action: type[Action]
    """It holds the table of verbs."""
    observation: type[Observation]
    tensor_keys: tuple[str, ...]
    """Fields of `envs.core.layout.Features`."""
    scripts: tuple[str, ...]
    """Names in `policies.builtin.SCRIPTS`."""
    add_fields: Callable[[View, dict[str, Any], Voice], None] = lambda view, fields, voice: None
    """Adds the values that its observation has beyond classic's."""
    switches: tuple[str, ...] = ()
    """The fields of `engine.state.Switches` that it turns on."""
    text_class: str = "pitch2board.text.additions:Additions"
    """Adds the edition's own tables to the text that agents are shown."""
    screen_class: str = "pitch2board.screens.screen:Screen"
    """Lays an observation out for people. Both classes are in layers above, and so are named."""
    usual_knowledge: Knowledge | None = None
    """None if it hides nothing, and so has no such factor."""
    base_rules_file: Path | None = None
    """Gives whatever a rules file of this edition leaves out."""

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
    text_class="pitch2board.text.fog_tables:FogAdditions",
    screen_class="pitch2board.screens.fog:FogScreen",
    usual_knowledge=Knowledge.ONCE,
    base_rules_file=CLASSIC.rules_file,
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
    """The edition that an observation comes from, which its class tells."""
    models = {edition.observation: edition for edition in reversed(EDITIONS.values())}
    return next(models[base] for base in type(observation).__mro__ if base in models)


def consequence_of(verdict: Verdict) -> Consequence | None:
    """How the judged command changed the club outside a match. None if it changed nothing there."""
    rows = (row for edition in EDITIONS.values() for row in edition.action.verbs.values())
    consequence = next(row.consequence for row in rows if row.code == verdict.verb)
    return consequence if consequence and consequence.effect == verdict.effect else None


def load_rules(path: Rules | str | Path | None = None, edition: str | None = None) -> Rules:
    """The rules in a TOML file; by default, the edition's own. The edition is classic unless named.

    `Rules` are taken as they are, if they are that edition's.
    """
    wanted = edition_named(edition or DEFAULT_EDITION)
    if not isinstance(path, Rules):
        return wanted.rules if path is None else wanted.read_rules(Path(path))
    if edition and edition_of(path) is not wanted:
        raise InputError(
            f"those are rules of the {edition_of(path).name} edition, not of {edition}"
        )
    return path
