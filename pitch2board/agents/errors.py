"""The errors that stop an agent's episode before its end."""


class SetupError(Exception):
    """The agent cannot play as it is set up, so none of its episodes is worth starting."""


class QuotaError(SetupError):
    """Paid calls cannot continue until the user acts, as when credit runs out. The run stops."""


class PromptTooLongError(SetupError):
    """The prompt does not fit in the model's context window."""


class AgentError(Exception):
    """A user's class raised an exception. The message is its traceback."""

    summary = ""
    """The exception in one line, as `Type: message`."""
    is_from_parsing = False
    """Whether it is of a type that libraries raise when they cannot parse a model's reply."""


class Unheeded(BaseException):
    """Stops a user's class that keeps retrying a refused model call inside `except Exception`."""


class OutageError(Exception):
    """The provider kept failing. No decision is recorded, and the episode can be resumed later."""


class TooManyCallsError(Exception):
    """A scaffold passed its limit of model calls for one decision, which is then forfeited."""


class DivergedError(Exception):
    """On a resume, a user's agent made a model call or an action that differs from its log."""


# HTTP statuses below 500 after which a retry of the same request may succeed.
_PASSING_STATUSES = (408, 409, 425, 429, 499)


def is_lasting(status: int | None) -> bool:
    """Whether an HTTP status means that retrying will not help: a bad key, model or request.

    False for a rate limit, a server error, a timeout, or no status.
    """
    return status is not None and 400 <= status < 500 and status not in _PASSING_STATUSES
