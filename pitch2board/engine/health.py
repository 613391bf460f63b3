"""Players' recovery, injuries, and development with age."""

from pitch2board.engine.calendar import today
from pitch2board.engine.chronicle import announce, witness
from pitch2board.engine.facilities import injury_share, yearly_gain
from pitch2board.engine.football import PACE, STAMINA
from pitch2board.engine.futures import fortune, fortune_of_season
from pitch2board.engine.maths import clamp, nearest
from pitch2board.engine.offices import is_managed
from pitch2board.engine.people import LOWEST_OVR, centre_leans
from pitch2board.engine.rng import Purpose, bell, keyed, unit
from pitch2board.engine.state import Headline, Player, World
from pitch2board.engine.valuation import usual_change
from pitch2board.jit import Table, inlined, kernel
from pitch2board.settings.rules import HealthRules

MONTHS = 12


@kernel
def rest(health: HealthRules, players: Table[Player]) -> None:
    """Apply one night's recovery to each player's condition, fitness, morale and injury."""
    trained = health.trained_fitness
    injured = trained + (health.injured_fitness - trained)  # digests depend on this rounding
    for row in range(len(players)):
        player = players[row]
        is_out = player.days_out > 0
        player.condition += health.recovery * (100.0 - player.condition)
        player.fitness += health.fitness_drift * ((injured if is_out else trained) - player.fitness)
        player.morale += health.morale_drift * (health.settled_morale - player.morale)
        if is_out:
            player.days_out -= 1


@kernel
def train(world: World, player: Player) -> None:
    """Apply one week of training to a player, whose only effect is a small chance of injury."""
    draw = unit(keyed(fortune(world, player.key), Purpose.TRAINING, 0, today(world)))
    chance = world.rules.health.training_injury * player.risk * injury_share(world, player.club)
    if player.days_out == 0 and draw < chance:
        injure(world, player)


@kernel
def injure(world: World, player: Player) -> None:
    quantiles = world.rules.health.injury_days
    draw = unit(keyed(fortune(world, player.key), Purpose.LAY_OFF, 0, today(world)))
    point = draw * (len(quantiles) - 1)
    below = int(point)
    days = quantiles[below] + (point - below) * (quantiles[below + 1] - quantiles[below])
    player.days_out = nearest(days)
    witness(world, player.key, player.days_out)
    announce(world, player.club, Headline.INJURED, player.number, player.days_out)


@kernel
def develop(world: World, player: Player) -> None:
    """Apply one month of growth or decline to a player's ability.

    Young players approach their potential, faster if they play regularly. Old players decline.
    """
    rules = world.rules
    ageing = rules.ageing
    usual = usual_change(rules, player.position, player.age) / MONTHS
    change = usual
    if usual > 0.0:
        played = min(player.month_minutes / ageing.regular_minutes, 1.0)
        pace = ageing.idle_growth + played * (ageing.regular_growth - ageing.idle_growth)
        change = usual * pace * (player.potential - player.ovr) / player.growth_to_come
    elif usual < 0.0:
        player.leans[PACE] += ageing.slowing * usual
        player.leans[STAMINA] += ageing.slowing * usual
        centre_leans(rules, player)
    # Part of each year's random change is reversed the next year, like a passing spell of form.
    luck = _form(world, player, world.season)
    luck -= ageing.luck_returned * _form(world, player, world.season - 1)
    luck *= ageing.change_sd / MONTHS
    if is_managed(world, player.club):
        luck += yearly_gain(world, player) / MONTHS
    highest = rules.players.highest_ovr
    player.ovr = clamp(player.ovr + change + luck, LOWEST_OVR, highest)
    player.potential = clamp(player.potential + luck, player.ovr, highest)
    if usual <= 0.0:
        player.potential = player.ovr
    # Reputation follows the usual change for his age. It reflects the rest only when he plays.
    player.reputation += usual
    player.month_minutes = 0


@inlined
def _form(world: World, player: Player, season: int) -> float:
    return bell(keyed(fortune_of_season(world, player.key, season), Purpose.DEVELOPMENT, 0, season))
