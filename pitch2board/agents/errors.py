"""The errors that stop an agent's episode before its end."""


class SetupError(Exception):
    """The agent cannot play as it is set up, so none of its episodes is worth starting."""


class QuotaError(SetupError):
    """Paid calls cannot continue until the user acts, as when credit runs out. The run stops."""


class PromptTooLongError(SetupError):
    """The prompt does not fit in the model's context window."""


class AgentError(Exception):
    """A user's class raised an exception. The message is its traceback."""


class Unheeded(BaseException):
    """Ends an `act` that keeps catching refused calls. `except Exception` does not catch it."""


class OutageError(Exception):
    """The provider kept failing. No decision is recorded, and the episode can be resumed later."""


# HTTP statuses below 500 after which a retry of the same request may succeed.
_PASSING_STATUSES = (408, 409, 425, 429, 499)


def is_lasting(status: int | None) -> bool:
    """Whether an HTTP status means that retrying will not help: a bad key, model or request.

    False for a rate limit, a server error, a timeout, or no status.
    """
    return status is not None and 400 <= status < 500 and status not in _PASSING_STATUSES
