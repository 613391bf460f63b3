"""Parses a submitted HTML form into an action. A mistake costs the person no decision."""

from dataclasses import replace
from urllib.parse import parse_qs

from starlette.requests import Request

from pitch2board.game.actions import CONTINUE, Action
from pitch2board.game.choices import Draft, checked, misplaced, surprises, typed_action
from pitch2board.game.episode import Episode
from pitch2board.game.observation import Observation
from pitch2board.game.text.replies import UnreadableError
from pitch2board.inputs import InputError
from pitch2board.serving import body_of
from pitch2board.sim.engine.football import ELEVEN
from pitch2board.sim.spec import fingerprint
from pitch2board.vocabulary import Formation, PlayStyle

Form = dict[str, list[str]]
_LARGEST_FORM = 16_000  # bytes
_USUAL_YEARS = "3"
_SUBSTITUTION = ("player_out_id", "player_in_id")


async def form_of(request: Request) -> Form:
    body = await body_of(request, _LARGEST_FORM)
    return parse_qs(body.decode(errors="replace"), keep_blank_values=True)


def field(form: Form, name: str) -> str:
    return form.get(name, [""])[-1].strip()


def usual_values(seen: Observation) -> dict[str, str]:
    """Return what each of the page's fee fields and menus holds until the person changes it."""
    values = {"position": str(getattr(seen, "searching_for", None) or "any")}
    values |= {"player_out_id": "", "player_in_id": ""}
    values |= {f"fee-{p.player_id}": f"{p.asking_price or p.market_value:,}" for p in seen.market}
    values |= {f"fee-{offer.offer_id}": f"{offer.suggested_counter:,}" for offer in seen.offers}
    return values | {f"years-{player.id}": _USUAL_YEARS for player in seen.squad}


class Submission:
    """A decision's page is one form, so this holds every choice on it, and the button pressed.

    A button's value is a verb and the ids that it concerns, such as `CounterOffer P12 O3`.
    """

    def __init__(self, form: Form, seen: Observation) -> None:
        self._form, self._seen = form, seen
        self.verb, *self._ids = field(form, "action").split() or [""]
        self.changed = {
            name: field(form, name)
            for name, usual in usual_values(seen).items()
            if name in form and field(form, name) != usual
        }
        self.draft = standing = Draft.of(seen)
        if "play_style" in form:
            style, formation = field(form, "play_style"), field(form, "formation")
            players = standing.players if seen.live_match else form.get("player_ids", [])
            players = [player.id for player in seen.squad if player.id in players]
            self.draft = Draft(players, PlayStyle.parse(style), Formation.parse(formation))

    @property
    def button(self) -> str:
        return " ".join([self.verb, *self._ids])

    @property
    def stamp(self) -> str:
        """A hash of the choices and the button. A warning's page sends it back, to confirm them."""
        draft = self.draft
        choices = (sorted(draft.players), draft.style, draft.formation, self.changed)
        return fingerprint(self.button, *choices)

    def action(self, episode: Episode) -> Action:
        """Return the action of the button pressed. Raises `InputError` if it cannot be taken."""
        try:
            return checked(self._action(episode.edition.action), episode)
        except UnreadableError as error:
            raise InputError(str(error)) from None

    @property
    def is_confirmed(self) -> bool:
        return field(self._form, "confirmed") == self.stamp

    def warnings(self, action: Action, episode: Episode) -> list[str]:
        """Return what the person must see before `action`, this form's, is taken."""
        standing = Draft.of(self._seen)
        left = [self._name_of(name) for name in self.changed if name not in self._own_fields()]
        if self.verb != "Plan" and not self.draft.same_as(standing):
            left.insert(0, "the team or its tactics")
        notes = []
        if left:
            dropped = " and to ".join(left)
            notes.append(f"A decision takes one action, so your change to {dropped} is dropped.")
            if self.verb != "Plan" and self._seen.decision == "matchday":
                notes.append("The match then starts, with the standing plan.")
        if self.verb == "Plan" and not replace(self.draft, style=standing.style).same_as(standing):
            notes += surprises(self.draft, episode)
            if self.draft.formation != standing.formation:
                notes.append(f"These are the places in {self.draft.formation}.")
        return notes + misplaced(action, episode, newly=True)

    def _action(self, model: type[Action]) -> Action:
        seen, verb = self._seen, self.verb
        if verb == "Enter":
            raise InputError("Enter does not say which move you mean, so press its button")
        if verb in ("Plan", "Substitute") and seen.live_match and self._is_substituting:
            if not self.draft.same_as(Draft.of(seen)):
                raise InputError("a stop allows a substitution or a change of tactics, not both")
            if not set(_SUBSTITUTION) <= self.changed.keys():
                raise InputError("choose both the player who comes off and the one who comes on")
            verb = "Substitute"
        if verb == "Plan":
            if (count := len(self.draft.players)) > ELEVEN:
                raise InputError(f"you have picked {count}, and a line-up has at most {ELEVEN}")
            return self.draft.action(seen)
        if verb == "Wait":
            return CONTINUE
        fields = {key: field(self._form, key) for key in self._form} | {"action": verb}
        if row := model.verbs.get(verb):
            fields |= dict(zip(row.parameters, self._ids, strict=False))
        for name in self._own_fields():
            fields[name.partition("-")[0]] = field(self._form, name)
        return typed_action(fields, model)

    @property
    def _is_substituting(self) -> bool:
        return any(name in self.changed for name in _SUBSTITUTION)

    def _own_fields(self) -> list[str]:
        """Return the names of the fields that the pressed button sends."""
        if self.verb in ("Plan", "Substitute"):
            return list(_SUBSTITUTION)
        prefix = {"MakeBid": "fee", "CounterOffer": "fee", "RenewContract": "years"}.get(self.verb)
        if prefix and self._ids:
            return [f"{prefix}-{self._ids[-1]}"]
        return ["position"] if self.verb == "SearchMarket" else []

    def _name_of(self, field_name: str) -> str:
        what, _, about = field_name.partition("-")
        seen = self._seen
        names = {p.id: p.name for p in seen.squad} | {
            o.offer_id: o.player_name for o in seen.offers
        }
        names |= {p.player_id: p.player_name for p in seen.market}
        return f"the {what} for {names[about]}" if about else f"the {what.replace('_', ' ')}"
