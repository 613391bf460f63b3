"""Compiled functions that step and observe a batch of games, for the RL environments."""

from pitch2board.sim.campaign.features import CampaignFeatures, describe_campaign
from pitch2board.sim.fog.features import FogFeatures, describe_fog
from pitch2board.sim.jit import entry
from pitch2board.sim.jit.records import Table, copy_into, table_of, wipe
from pitch2board.sim.rules import Rules
from pitch2board.sim.seat import flow
from pitch2board.sim.seat.luck import EVERY_SEAT, appraise
from pitch2board.sim.seat.matches import score_so_far
from pitch2board.sim.seat.projection import project_seat
from pitch2board.sim.seat.state import Command, Game
from pitch2board.sim.seat.view import View
from pitch2board.sim.tensors.actions import decode_full, decode_simple, mask_full, mask_simple
from pitch2board.sim.tensors.features import ClassicFeatures, Desk, assign_slots, describe_classic


class Features:
    """One game's observation as arrays: those of the base game, and those that editions add."""

    classic: ClassicFeatures
    fog: FogFeatures
    campaign: CampaignFeatures


@entry
def step_worlds(
    games: Table[Game], commands: Table[Command], replays: int, rewards: Table[float]
) -> None:
    """Apply one action in each unfinished game, and write the league points gained to `rewards`.

    Points are weighted by division. If `replays` > 0, they are a mean over that many simulations.
    """
    for index in range(len(games)):
        one, game = games[index : index + 1], games[index]
        rewards[index] = 0.0
        if game.seat.done:
            continue
        score, command = score_so_far(game.world, game.seat), commands[index : index + 1]
        seats = table_of(game.seat)
        if replays > 0:
            appraise(one, seats, command, replays, True, EVERY_SEAT)
            rewards[index] = game.trial.gains[0]
        else:
            flow.decide_seats(one, seats, command)
        flow.advance_seats(one, seats)
        if replays == 0:
            rewards[index] = score_so_far(game.world, game.seat) - score


@entry
def project_worlds(games: Table[Game], views: Table[View]) -> None:
    for index in range(len(games)):
        seats = table_of(games[index].seat)
        project_seat(games[index : index + 1], seats, views[index : index + 1])


@entry
def describe(
    views: Table[View],
    desks: Table[Desk],
    simple: bool,
    features: Table[Features],
    masks: Table[Table[bool]],
) -> None:
    for index in range(len(views)):
        desk, out = desks[index], features[index]
        copy_into(desk.seen, views[index])
        assign_slots(desk)
        wipe(out.classic)
        describe_classic(desk, out.classic)
        if desk.seen.fog.on:
            wipe(out.fog)
            describe_fog(desk, out.fog)
        if desk.seen.preparation.drill_count > 0:
            wipe(out.campaign)
            describe_campaign(desk.seen.preparation, out.campaign)
        masks[index][:] = False
        if simple:
            mask_simple(desk, masks[index])
        else:
            mask_full(desk, masks[index])


@entry
def decode(
    desks: Table[Desk],
    rules: Table[Rules],
    simple: bool,
    actions: Table[Table[int]],
    commands: Table[Command],
) -> None:
    for index in range(len(desks)):
        wipe(commands[index])
        if simple:
            decode_simple(desks[index], rules[0].tactics, actions[index][0], commands[index])
        else:
            decode_full(desks[index], actions[index], commands[index])


ENTRIES = (describe, decode, project_worlds, step_worlds)
