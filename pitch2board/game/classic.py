"""The class that defines an edition (a variant of the game), with `classic` as its defaults.

The simulator is compiled once for all editions. It branches on flags and values in the game's
state, where zero selects the classic behaviour.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from pitch2board.game.actions import Action
from pitch2board.game.messages import Voice
from pitch2board.game.observation import ArenaObservation, Observation
from pitch2board.game.screen import Screen
from pitch2board.game.text.tables import ObservationText
from pitch2board.inputs import InputError, bundled, read_text, read_toml, tidy_name, validated
from pitch2board.sim.jit.records import Table, as_array, packed
from pitch2board.sim.rules import Rules
from pitch2board.sim.seat.state import Seat
from pitch2board.sim.seat.view import View
from pitch2board.vocabulary import DEFAULT_EDITION, Knowledge


@dataclass(frozen=True)
class Edition:
    """A variant of the game: its rules, actions and displays. Use these fields, not its name."""

    name: str = DEFAULT_EDITION

    rules_model: type[Rules] = Rules
    """`Rules`, or a subclass with more sections. A rules object's class tells its edition."""
    rules_file: Path = bundled("calibration") / "rules-v1.toml"
    base_rules_files: tuple[Path, ...] = ()
    """Files that supply the values which a rules file leaves out. A later file wins."""
    sections: tuple[str, ...] = ()
    """The names of the sections that the edition adds to the rules. Each is a field of `World`."""
    switches: tuple[str, ...] = ()
    """The names of the flags in `sim.engine.state.Switches` that the edition turns on."""
    usual_knowledge: Knowledge | None = None
    """The default knowledge level. None if the edition hides nothing and has no such setting."""
    calibration_file: Path = bundled("calibration") / "reference-v1.json"

    action: type[Action] = Action
    """The edition's action class, which also holds its table of verbs."""
    observation: type[Observation] = Observation
    arena_observation: type[ArenaObservation] = ArenaObservation
    """The subclass of `observation` that an agent is shown when others play in its league."""
    add_fields: Callable[[View, dict[str, Any], Voice], None] = lambda view, fields, voice: None
    """A function that adds the edition's extra observation fields to the dict of classic's."""
    season_fields: Callable[[Table[Seat], int], dict[str, Any]] = lambda seats, season: {}
    """A function that returns the extra fields of a season's journal line. Seasons count from 1."""

    briefing_file: Path = bundled("scaffolds") / "prompts" / "briefing.md.jinja"
    text: type[ObservationText] = ObservationText
    screen: type[Screen] = Screen
    tensor_keys: tuple[str, ...] = (
        *("situation", "plan", "squad", "opponent", "opponent_results", "results", "fixtures"),
        *("table", "live", "finances", "contracts", "market", "offers"),
    )
    """The fields of the `Features` record that the edition's tensor observations include."""
    scripts: tuple[str, ...] = ("random", "passive", "greedy", "expert", "learner", "oracle")
    """The scripted policies that can play the edition, as names in `policies.builtin.SCRIPTS`."""
    script_entries: tuple[object, ...] = ()
    """The numba functions that `expert`, and the policies built on it, call only here."""
    scoring_entries: tuple[object, ...] = ()
    """The numba functions that the scoring of decisions calls only here."""

    @cached_property
    def rules(self) -> Rules:
        return self.read_rules(self.rules_file)

    @cached_property
    def briefing(self) -> str:
        return read_text(self.briefing_file)

    def hand_rules_to(self, worlds: NDArray[Any], rules: Rules) -> None:
        """Copy the rules and the edition's feature flags into new, zero-filled world states."""
        worlds["rules"] = as_array(packed(Rules, rules))
        for name in self.sections:
            section = getattr(rules, name)
            worlds[name] = as_array(packed(section.__class__, section))
        for name in self.switches:
            worlds["switches"][name] = True

    def read_rules(self, path: Path) -> Rules:
        values = reduce(_overlaid, map(read_toml, (*self.base_rules_files, path)))
        return validated(self.rules_model, values, path)

    def knowledge_for(self, given: Knowledge | str | None) -> Knowledge | None:
        """Parse the option for how much hidden information is shown. None gives the default."""
        if given is not None and self.usual_knowledge is None:
            raise InputError(
                f"knowledge is a factor of fog and campaign, and {self.name} has none; "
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


CLASSIC = Edition()
