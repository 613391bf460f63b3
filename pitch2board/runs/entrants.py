"""Builds the agents that will play from the policy and model names in an experiment's config."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Any

from pitch2board.agents.classes.policy import Factory, python_entrant
from pitch2board.agents.classes.scaffold import ClassDriver, ClassScaffold, names_a_class
from pitch2board.agents.cli.driver import CliDriver
from pitch2board.agents.driver import Driver, Entrant
from pitch2board.agents.models.loop import ModelLoop
from pitch2board.agents.models.provider import MAIN, Models, ModelSettings, Provider
from pitch2board.agents.scaffolds import Scaffold, load_scaffold
from pitch2board.analysis.runs import effort_of
from pitch2board.game.editions import Edition
from pitch2board.inputs import InputError
from pitch2board.journal.manifest import AgentCard, Price
from pitch2board.policies.builtin import SCRIPTS, script_name
from pitch2board.runs.tracks import Track, split_label
from pitch2board.vocabulary import ObservationFormat

Policy = str | Factory
Policies = Policy | list[Policy] | tuple[Policy, ...] | Mapping[str, Policy]


def entrants_of(
    track: Track,
    classes: Policies | None,
    earlier: Mapping[str, AgentCard],
    edition: Edition,
    required: bool = True,
) -> list[Entrant]:
    """Build the agents that the experiment `track` names. If `required`, having none is an error.

    `classes`, if given, replaces the experiment's policies. `earlier` describes the agents already
    in the run, by label. A model that is given no price per token keeps the one recorded there,
    even under another scaffold.
    """
    given = track.policy if classes is None else classes
    if isinstance(given, Mapping):
        entrants = [python_entrant(policy, label) for label, policy in given.items()]
    else:
        entrants = list(map(_policy_entrant, given if isinstance(given, list | tuple) else [given]))
    for entrant in entrants:
        if entrant.card.kind == "scripted":
            script_name(entrant.card.identity["policy"], edition)
    # The `[models.NAME]` tables play by default only if no agent is named, so that `--policy`
    # alone never costs money.
    names = track.model if track.model is not None else [] if entrants else list(track.models)
    scaffolds = [_scaffold(name, edition) for name in (track.scaffold if names else ())]
    if not names and (own := [x for x in track.scaffold if names_a_class(x)]):
        raise InputError(f"the scaffold {own[0]!r:.60} needs a --model, or else is a --policy")
    if track.model is None:  # a table that a scaffold declares is its helper, and no agent
        names = [name for name in names if not any(name in each.models for each in scaffolds)]
    efforts = [None if x.lower() == "default" else x for x in track.reasoning_effort] or [None]
    for crossed in product(names, scaffolds, track.observation, efforts):
        entrants.append(_model_entrant(track, *crossed, earlier))
    entrants = [_with_files_read(each, earlier) for each in each_once(entrants)]
    if len(own := [each.code for each in entrants if each.code and not each.code.is_built_in]) == 1:
        own[0].is_alone = True
    if required and not entrants:
        raise InputError(
            "nobody is named to play; give --model or --policy, or try the track quick"
            " (a scaffold needs a --model too, if only as a name)"
        )
    return entrants


def _scaffold(given: Any, edition: Edition) -> Scaffold | ClassScaffold:
    if names_a_class(given):
        return ClassScaffold.of(given, edition)
    label, name = split_label(given)
    scaffold = load_scaffold(name, edition)
    return replace(scaffold, name=label) if label else scaffold


def _with_files_read(entrant: Entrant, earlier: Mapping[str, AgentCard]) -> Entrant:
    """Return the agent with fresh hashes of the files that its code read earlier in the run."""
    if not (entrant.code and (stored := earlier.get(entrant.card.label))):
        return entrant
    depends_on = entrant.code.with_present_hashes(stored.depends_on)
    return replace(entrant, card=entrant.card.model_copy(update={"depends_on": depends_on}))


def each_once(entrants: list[Entrant]) -> list[Entrant]:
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
    scaffold: Scaffold | ClassScaffold,
    form: ObservationFormat,
    effort: str | None,
    earlier: Mapping[str, AgentCard],
) -> Entrant:
    short, name = (given, given) if given in track.models else _labelled(given)
    if name not in track.models and name.lower() in SCRIPTS:
        raise InputError(f"{name} is a script and not a model, so use --policy {name}")
    # An effort is in the label even if only one is given, so that labels match across commands.
    model_label = f"{short}[{effort.lower()}]" if effort else short
    label = f"{_scaffold_label(scaffold, form)}:{model_label}"
    priced = {
        (effort_of(x.model)[0], x.identity.get("model")): x for x in earlier.values() if x.price
    }
    same_model = priced.get((short, track.models.get(name, ModelSettings()).model or name))
    kept = earlier.get(label) or earlier.get(model_label) or same_model
    more = {"reasoning_effort": effort.lower()} if effort else {}
    provider = _provider(track, name, scaffold.name, kept.price if kept else None, more)
    others = {}
    for other in scaffold.models:
        if other not in track.models or other == MAIN:
            raise InputError(
                f"{scaffold.name} declares the model {other!r}, which needs a table "
                f"[models.{other}] in the track or in --models FILE"
                + ("; but main is the name of the --model" if other == MAIN else "")
            )
        price = kept.prices.get(other) if kept else None
        others[other] = _provider(track, other, scaffold.name, price, {})
    identity = _identity_of(provider)
    models = Models(provider, short, others, more.get("reasoning_effort"))
    if others:
        identity["models"] = {other: _identity_of(each) for other, each in others.items()}
    card, code = model_card(scaffold, form, model_label, identity, provider.settings.price), None
    driver: Driver
    if isinstance(scaffold, ClassScaffold):
        code = scaffold.code.for_another_agent()
        driver = ClassDriver(models, form, replace(scaffold, code=code))
        card.depends_on = code.depends_on
    elif scaffold.program:
        driver = CliDriver(models, form, scaffold, scaffold.program).filling_in(card, earlier)
    else:
        driver = ModelLoop(models, form, scaffold)
    card.prices = {x: each.settings.price for x, each in others.items() if each.settings.price}
    widths = (each.settings.concurrency for each in (provider, *others.values()))
    return Entrant(card, driver, min(filter(None, widths), default=None), code)


def _provider(
    track: Track, name: str, scaffold: str, kept_price: Price | None, params: Mapping[str, Any]
) -> Provider:
    """Build the API client for a model id or `[models.NAME]` entry, with extra request `params`."""
    settings = track.models.get(name, ModelSettings())
    update = {
        "model": (model := settings.model or name),
        "api_base": settings.api_base or track.api_base,
        "price": settings.price or track.price or kept_price,
        "params": {**settings.params, **params},
    }
    settings = settings.model_copy(update=update)
    return Provider(model, settings, settings.address_for(scaffold))


def _identity_of(provider: Provider) -> dict[str, Any]:
    return {"model": provider.model, "params": provider.settings.params}


def model_card(
    scaffold: Scaffold | ClassScaffold,
    form: ObservationFormat,
    model_label: str,
    identity: Mapping[str, Any],
    price: Price | None = None,
) -> AgentCard:
    """Build the record that describes an LLM agent (a model and its scaffold) in a run's manifest.

    `identity` holds the model's parameters. The scaffold's, and the observation format, are added.
    """
    scaffold_label = _scaffold_label(scaffold, form)
    kind: Any = "class"
    templates = None
    if isinstance(scaffold, Scaffold):
        kind, templates = ("cli", None) if scaffold.program else ("model", scaffold.templates)
    return AgentCard(
        label=f"{scaffold_label}:{model_label}",
        kind=kind,
        model=model_label,
        scaffold=scaffold_label,
        identity={**identity, "observation": form.value, **scaffold.identity},
        price=price,
        earlier_prices=[],
        templates=templates,
    )


def _scaffold_label(scaffold: Scaffold | ClassScaffold, form: ObservationFormat) -> str:
    return scaffold.name + ("" if form is ObservationFormat.TEXT else f"[{form}]")
