"""Building the agents that will play from the policy and model names in a track."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Any

from pitch2board.basics.errors import InputError
from pitch2board.basics.vocabulary import REFERENCE_POLICY, ObservationFormat
from pitch2board.game.editions import CLASSIC, Edition
from pitch2board.journal.manifest import AgentCard
from pitch2board.journal.usage import Price
from pitch2board.planning.tracks import Track
from pitch2board.scaffolds.agent_cli.driver import CliDriver
from pitch2board.scaffolds.definition import Scaffold, load_scaffold
from pitch2board.scaffolds.driver import Driver, Entrant
from pitch2board.scaffolds.models.loop import ModelLoop
from pitch2board.scaffolds.models.provider import Provider
from pitch2board.scaffolds.models.settings import ModelSettings
from pitch2board.scaffolds.python_agents.driver import Factory, python_entrant

Policy = str | Factory
Policies = Policy | list[Policy] | tuple[Policy, ...] | Mapping[str, Policy]


def entrants_of(
    track: Track,
    classes: Policies | None = None,
    earlier: Mapping[str, AgentCard] | None = None,
    edition: Edition = CLASSIC,
) -> list[Entrant]:
    """Return the track's agents, followed by the reference policy unless it is among them."""
    if not (named := entrants_named(track, classes, earlier, edition)):
        raise InputError(
            "nobody is named to play; give --model or --policy, or try the track quick"
            " (a scaffold needs a --model too, if only as a name)"
        )
    return _each_once([*named, python_entrant(REFERENCE_POLICY)])


def entrants_named(
    track: Track,
    classes: Policies | None,
    earlier: Mapping[str, AgentCard] | None,
    edition: Edition,
) -> list[Entrant]:
    """Return the agents that the track names, without adding the reference policy.

    `classes`, if given, replaces the track's policies. A model that is given no price keeps the
    price on its card in `earlier`.
    """
    if isinstance(classes, Mapping):
        entrants = [python_entrant(policy, label) for label, policy in classes.items()]
    else:
        listed = track.policy if classes is None else classes
        entrants = list(
            map(_policy_entrant, listed if isinstance(listed, list | tuple) else [listed])
        )
    # The `[models.NAME]` tables play by default only if no agent is named, so that `--policy`
    # alone never costs money.
    names = track.model if track.model is not None else [] if entrants else list(track.models)
    scaffolds = [load_scaffold(name, edition) for name in track.scaffold] if names else []
    efforts: list[str | None] = [*track.reasoning_effort] or [None]
    for crossed in product(names, scaffolds, track.observation, efforts):
        entrants.append(_model_entrant(track, *crossed, earlier or {}))
    return _each_once(entrants)


def _each_once(entrants: list[Entrant]) -> list[Entrant]:
    by_label: dict[str, Entrant] = {}
    for entrant in entrants:
        if by_label.setdefault(entrant.card.label, entrant).card != entrant.card:
            raise InputError(f"two different agents have the label {entrant.card.label!r}")
    return list(by_label.values())


def _policy_entrant(policy: Policy) -> Entrant:
    if isinstance(policy, str) and "=" in policy:
        label, name = _labelled(policy)
        return python_entrant(name, label)
    return python_entrant(policy)


def _labelled(given: str) -> tuple[str, str]:
    """Split `LABEL=NAME` into (label, name). A bare name is used as both."""
    label, _, name = map(str.strip, given.partition("="))
    if not label or ("=" in given and not name):
        raise InputError(f"write LABEL=NAME, not {given!r:.60}")
    return label, name or label


def _model_entrant(
    track: Track,
    given: str,
    scaffold: Scaffold,
    form: ObservationFormat,
    effort: str | None,
    earlier: Mapping[str, AgentCard],
) -> Entrant:
    short, name = (given, given) if given in track.models else _labelled(given)
    # An effort is in the label even if only one is given, so that labels match across commands.
    model_label = f"{short}[{effort.lower()}]" if effort else short
    label = f"{_scaffold_label(scaffold, form)}:{model_label}"
    settings = track.models.get(name, ModelSettings())
    model, kept_price = settings.model or name, earlier[label].price if label in earlier else None
    settings = settings.model_copy(
        update={
            "model": model,
            "api_base": settings.api_base or track.api_base,
            "price": settings.price or track.price or kept_price,
            "params": settings.params | ({"reasoning_effort": effort.lower()} if effort else {}),
        }
    )
    provider = Provider(model, settings, settings.address_for(scaffold.name))
    identity: dict[str, Any] = {"model": model, "params": settings.params}
    driver: Driver = ModelLoop(provider, scaffold, form)
    if scaffold.program:
        cli = CliDriver(provider, scaffold, scaffold.program, form)
        identity["cli_version"] = cli.installed_version()
        driver = replace(cli, version=identity["cli_version"])
    card = model_card(scaffold, form, model_label, identity, settings.price)
    return Entrant(card, driver, settings.concurrency)


def model_card(
    scaffold: Scaffold,
    form: ObservationFormat,
    model_label: str,
    identity: Mapping[str, Any],
    price: Price | None = None,
) -> AgentCard:
    """Build the manifest entry for a model under a scaffold.

    `identity` holds the model's settings. The scaffold's and the observation format are added to
    it.
    """
    scaffold_label = _scaffold_label(scaffold, form)
    return AgentCard(
        label=f"{scaffold_label}:{model_label}",
        kind="cli" if scaffold.program else "model",
        model=model_label,
        scaffold=scaffold_label,
        identity={**identity, "observation": form.value, **scaffold.identity},
        price=price,
        templates=None if scaffold.program else scaffold.templates,
    )


def _scaffold_label(scaffold: Scaffold, form: ObservationFormat) -> str:
    return scaffold.name + ("" if form is ObservationFormat.TEXT else f"[{form}]")
