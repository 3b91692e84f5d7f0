"""Users' shell commands."""

import shlex
import shutil

_SHELL_WORDS = {"cd", "eval", "exec", "exit", "read", "set", "umask", "ulimit", "wait", "time"}


def script(command: str, path: str | None = None) -> str:
    """A simple command replaces its shell, so that signals and the exit status are its own."""
    lexer = shlex.shlex(command, punctuation_chars=";&|()")
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:  # the shell will say what is wrong
        return command
    if not words or "\n" in command.strip() or any(word[0] in ";&|()" for word in words):
        return command
    first = words[0]
    program = "/" in first or shutil.which(first, path=path)
    return (
        f"exec {command}" if program and "=" not in first and first not in _SHELL_WORDS else command
    )
