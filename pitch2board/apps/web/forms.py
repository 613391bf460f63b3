"""Parses a submitted HTML form into a game action. A mistake does not use up the person's turn."""

from urllib.parse import parse_qs

from starlette.requests import Request

from pitch2board.game.actions import CONTINUE, Action
from pitch2board.game.choices import Draft, HumanGame, tactics_of, typed_action
from pitch2board.game.screen import Screen
from pitch2board.inputs import InputError
from pitch2board.serving import body_of
from pitch2board.sim.engine.football import ELEVEN
from pitch2board.sim.spec import fingerprint
from pitch2board.vocabulary import choice_among

Form = dict[str, list[str]]
_LARGEST_FORM = 16_000  # bytes
_USUAL_YEARS = "3"
_SUBSTITUTION = ("player_out_id", "player_in_id")


async def form_of(request: Request) -> Form:
    body = await body_of(request, _LARGEST_FORM)
    return parse_qs(body.decode(errors="replace"), keep_blank_values=True)


def field(form: Form, name: str) -> str:
    return form.get(name, [""])[-1].strip()


def usual_values(screen: Screen) -> dict[str, str]:
    """Return the default value of each fee field and menu on the page, by the field's name."""
    seen, values = screen.seen, dict.fromkeys(_SUBSTITUTION, "")
    values |= {menu.parameter: menu.chosen for menu in screen.market_menus()}
    values |= {f"fee-{p.player_id}": f"{p.asking_price or p.market_value:,}" for p in seen.market}
    values |= {f"fee-{offer.offer_id}": f"{offer.suggested_counter:,}" for offer in seen.offers}
    return values | {f"years-{player.id}": _USUAL_YEARS for player in seen.squad}


class Submission:
    """A submitted game page: the value of every form field, and the button that was pressed.

    A button's value is an action type and the ids it applies to, such as `CounterOffer P12 O3`.
    """

    def __init__(self, form: Form, game: HumanGame) -> None:
        self._form, self._game, seen = form, game, game.seen
        self.button = field(form, "action")
        self.verb, *self._ids = self.button.split() or [""]
        self.changed = {
            name: field(form, name)
            for name, usual in usual_values(game.screen).items()
            if name in form and field(form, name) != usual
        }
        self.draft = standing = Draft.of(seen)
        if "play_style" in form:
            tactics = {
                name: choice_among(name.replace("_", " "), field(form, name), parameter.choices)
                for name, parameter in tactics_of(seen).items()
            }
            picks = standing.players if seen.live_match else form.get("player_ids", [])
            self.draft = Draft([p.id for p in seen.squad if p.id in picks], tactics)

    @property
    def stamp(self) -> str:
        """A hash of the form's values, which a warning page sends back to confirm them."""
        return fingerprint(
            self.button, sorted(self.draft.players), self.draft.tactics, self.changed
        )

    @property
    def is_confirmed(self) -> bool:
        return field(self._form, "confirmed") == self.stamp

    @property
    def was_warned(self) -> bool:
        return bool(field(self._form, "confirmed"))

    def warnings(self, action: Action) -> list[str]:
        """Return warnings to confirm before `action` is played, such as edits it would discard."""
        draft, seen, notes = self.draft, self._game.seen, []
        left = [self._name_of(name) for name in self.changed if name not in self._own_fields()]
        if self.verb != "Plan" and draft.is_changed(seen):
            is_drill = draft.tactics.get("drill") != Draft.of(seen).tactics.get("drill")
            left.insert(0, "the plan and its drill" if is_drill else "the team or its tactics")
        if left:
            dropped = " and to ".join(left)
            notes.append(f"A decision takes one action, so your change to {dropped} is dropped.")
            if self.verb != "Plan" and seen.decision == "matchday":
                notes.append("The match then starts, with the standing plan.")
        standing, formation = Draft.of(seen), draft.tactics["formation"]
        is_reshaped = formation != standing.tactics["formation"]
        if self.verb == "Plan" and (is_reshaped or set(draft.players) != set(standing.players)):
            notes += self._game.surprises(draft)
            notes += [f"These are the places in {formation}."] if is_reshaped else []
        return notes + self._game.misplaced(action, newly=True)

    def action(self) -> Action:
        """Return the game action for the pressed button. Raises if the input is invalid."""
        seen, verb, model = self._game.seen, self.verb, self._game.episode.edition.action
        if verb == "Enter":
            raise InputError("Enter does not say which move you mean, so press its button")
        swapping = self.changed.keys() & _SUBSTITUTION
        if verb in ("Plan", "Substitute") and seen.live_match and swapping:
            if self.draft.is_changed(seen):
                raise InputError("a stop allows a substitution or a change of tactics, not both")
            if len(swapping) < len(_SUBSTITUTION):
                raise InputError("choose both the player who comes off and the one who comes on")
            verb = "Substitute"
        if verb == "Plan":
            if (count := len(self.draft.players)) > ELEVEN:
                raise InputError(f"you have picked {count}, and a line-up has at most {ELEVEN}")
            return self.draft.action(seen)
        if verb == "Wait":
            return CONTINUE
        fields = {"action": verb}
        if row := model.verbs.get(verb):
            fields |= {key: field(self._form, key) for key in row.parameters if key in self._form}
            fields |= dict(zip(row.parameters, self._ids, strict=False))
        for name in self._form.keys() & self._own_fields():
            fields[name.partition("-")[0]] = field(self._form, name)
        return typed_action(fields, model)

    def _own_fields(self) -> list[str]:
        """Return the names of the form fields that supply the rest of the pressed button's action.

        A field in a table's row is named with the row's id too, as in `fee-P12`.
        """
        verbs = self._game.episode.edition.action.verbs
        row = verbs.get("Substitute" if self.verb == "Plan" else self.verb)
        names = list(row.parameters)[len(self._ids) :] if row else []
        return [f"{name}-{self._ids[-1]}" if self._ids else name for name in names]

    def _name_of(self, field_name: str) -> str:
        seen, (what, _, about) = self._game.seen, field_name.partition("-")
        names = {p.id: p.name for p in seen.squad}
        names |= {offer.offer_id: offer.player_name for offer in seen.offers}
        names |= {p.player_id: p.player_name for p in seen.market}
        return f"the {what} for {names[about]}" if about else f"the {what.replace('_', ' ')}"
