"""The shape of every action as JSON Schema, for MCP clients and for native function calls."""

from typing import Any

from pitch2board.basics.vocabulary import Control, Tier
from pitch2board.game.actions import Action
from pitch2board.game.core.verbs import When
from pitch2board.game.verb_table import VerbRow
from pitch2board.scaffolds.mcp.tools import ACT_PARAMETERS
from pitch2board.settings.spec import EpisodeSpec

# Without this, a client that validates calls would reject a malformed one before it is counted.
_ANYTHING = {"description": "Anything else is counted as a malformed action."}


def detailed_parameters(model: type[Action], tier: Tier) -> dict[str, Any]:
    """Return the JSON Schema of the `act` tool's parameters, with every action that `tier` allows.

    The description lists the actions in words too, since some clients drop `anyOf`.
    """
    verbs = [verb for verb in model.verbs.values() if verb.tier.code <= tier.code]
    types = _parameter_types(model)
    choices = (
        f"{name} is one of {', '.join(schema['enum'])}."
        for name, schema in types.items()
        if "enum" in schema and any(name in verb.parameters for verb in verbs)
    )
    names = f"The names, with their params: {'; '.join(map(_signature, verbs))}."
    action = {
        "description": " ".join([ACT_PARAMETERS["action"]["description"], names, *choices]),
        "anyOf": [*(_shape(verb, types) for verb in verbs), _ANYTHING],
    }
    return ACT_PARAMETERS | {"action": action}


def action_functions(model: type[Action], spec: EpisodeSpec) -> list[dict[str, Any]]:
    """Return a function for each action that `spec` allows, in the form of OpenAI's `tools`."""
    types = _parameter_types(model)
    functions = (
        {"name": verb.name, "description": _signature(verb), "parameters": _params(verb, types)}
        for verb in model.verbs.values()
        if verb.tier.code <= spec.tier.code
        and (verb.when is not When.IN_A_MATCH or spec.control is Control.INMATCH)
    )
    return [{"type": "function", "function": function} for function in functions]


def _params(verb: VerbRow, types: dict[str, Any]) -> dict[str, Any]:
    required = tuple(each.name for each in verb.needs)
    return _object({name: types[name] for name in verb.parameters}, required)


def _signature(verb: VerbRow) -> str:
    names = [each.name for each in verb.needs] + [f"optional {each.name}" for each in verb.may_have]
    return f"{verb.name}({', '.join(names)})"


def _shape(verb: VerbRow, types: dict[str, Any]) -> dict[str, Any]:
    fields = {"action": {"type": "string", "enum": [verb.name]}}
    fields |= {"params": _params(verb, types)} if verb.parameters else {}
    return _object(fields, tuple(fields))


def _object(properties: dict[str, Any], required: tuple[str, ...]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(required)}


def _parameter_types(model: type[Action]) -> dict[str, Any]:
    """Return each action parameter's JSON Schema by name, without null and with `$ref` inlined."""
    whole = model.model_json_schema()

    def given(field: dict[str, Any]) -> Any:
        schema = field["anyOf"][0]
        return whole["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

    fields = given(whole["properties"]["params"])["properties"]
    return {name: given(field) for name, field in fields.items()}
