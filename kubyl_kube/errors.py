"""What can go wrong. Each message is fit to show to a user as it is."""


class KubeError(Exception):
    """The base of every failure to read or change a cluster or dump."""


class BadInput(KubeError):
    """A file or text that cannot be read."""


class NoKubeconfig(KubeError):
    """No cluster is configured at all."""


class CredentialError(KubeError):
    """The kubeconfig or its credential plugin gave no usable identity."""


class Unreachable(KubeError):
    """No answer came. A write may or may not have happened."""


class ReadOnly(KubeError):
    """A write was refused before it left the program."""


class Changed(KubeError):
    """A plan's target is no longer what the user was shown."""


class Outdated(Changed):
    """A plan's targets are unchanged, but something else that its preview relied on has changed."""


class ApiError(KubeError):
    """The server's refusal."""

    def __init__(self, status: int, reason: str, message: str) -> None:
        super().__init__(f"{status} {reason}: {message}")
        self.status = status
        self.reason = reason
        self.message = message
        self.causes: list[dict[str, object]] = []
        """For an invalid object: each `field`, with its `message`."""


class Forbidden(ApiError):
    """403. The server's message names the verb and the resource."""


class NotFound(ApiError):
    """404 for one object."""


class Conflict(ApiError):
    """409: the object exists already, or has changed."""


class Expired(ApiError):
    """410: the resourceVersion is too old to continue from."""


class NotServed(KubeError):
    """The cluster has no such kind."""


class NotInDump(KubeError):
    """A dump holds nothing of this kind, which says nothing about the cluster it came from."""


def bad_answer(message: str) -> ApiError:
    """For a response that no API server would send, such as a gateway's login page."""
    return ApiError(502, "BadAnswer", message)


def is_outage(error: BaseException | None) -> bool:
    """The server gave no answer, or none that says what became of the request."""
    return isinstance(error, Unreachable) or (isinstance(error, ApiError) and error.status >= 500)


def is_signed_out(error: KubeError | None) -> bool:
    refused = isinstance(error, ApiError) and error.status == 401
    return refused or isinstance(error, CredentialError)


def kind_of(error: BaseException) -> str:
    """The error's type without its message, for the log: a server's message can quote a Secret."""
    return f"{error.status} {error.reason}" if isinstance(error, ApiError) else type(error).__name__


def api_error(status: int, reason: str, message: str) -> ApiError:
    named = {403: Forbidden, 404: NotFound, 409: Conflict, 410: Expired}
    return named.get(status, ApiError)(status, reason, message)
