"""Errors that the user can act on. The CLI prints each as one line and exits with status 2."""


class AntidriftError(Exception):
    """The base class. The message names the file, key or cause."""


class ConfigError(AntidriftError):
    """A config or case file is unreadable or invalid."""


class GitError(AntidriftError):
    """A git command could not be started, or failed."""


class GitTimeoutError(GitError):
    pass
