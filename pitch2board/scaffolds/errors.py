"""Why an agent's episode can stop short."""


class SetupError(Exception):
    """The agent cannot play as it is set up, so none of its episodes is worth starting."""


class QuotaError(SetupError):
    """No more can be paid for until the user acts, so the whole run stops."""


class PromptTooLongError(SetupError):
    """For the model's context."""


class OutageError(Exception):
    """The provider kept failing. That is no decision: the episode waits for a resume."""


# Statuses below 500 after which the same request may yet succeed.
_PASSING_STATUSES = (408, 409, 425, 429, 499)


def is_lasting(status: int | None) -> bool:
    """A bad key, model or request; not a rate limit, a server's fault or a time-out."""
    return status is not None and 400 <= status < 500 and status not in _PASSING_STATUSES
