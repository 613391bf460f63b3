"""The registry of the game's editions (variants), with look-up by name, rules or observation."""

from pathlib import Path

from pitch2board.game.actions import Consequence
from pitch2board.game.campaign.edition import CAMPAIGN as CAMPAIGN
from pitch2board.game.classic import CLASSIC as CLASSIC
from pitch2board.game.classic import Edition as Edition
from pitch2board.game.fog.edition import FOG as FOG
from pitch2board.game.observation import Observation
from pitch2board.inputs import InputError, unknown
from pitch2board.sim.rules import Rules
from pitch2board.sim.seat.state import Verdict
from pitch2board.vocabulary import DEFAULT_EDITION, squash

EDITIONS = {edition.name: edition for edition in (CLASSIC, FOG, CAMPAIGN)}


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
    """Return how an action changed the club outside a match, given the action's result.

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
