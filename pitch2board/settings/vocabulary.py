"""Version 1's pickles look for these names here."""

from pitch2board.basics.vocabulary import *  # noqa: F403
