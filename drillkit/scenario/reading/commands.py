"""A command that is typed as one string, as for a shell."""

import re
import shlex

MAX_CHARACTERS = 100_000

_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
# Inside a word these may be text, as in a URL's query.
_SHELL_OPERATOR = re.compile(r"&&|(?<!\S)(?:[|;&`]|\d?[<>]|\$\()|[|;&](?!\S)")
_SECOND_COMMAND = re.compile(r"\n[^\s-]")
# Before a letter, a backslash escapes nothing. Any other sign in the word may be a regex's.
_WINDOWS_PATH = re.compile(
    r"(?=.*[^\\]\\\w)(?:\$\{[\w.-]+\}|[A-Za-z]:|[\w.~/-])[\w.\\/*-]+(?::\w+)?"
)
_MISREAD = {
    "\N{NO-BREAK SPACE}": "a no-break space does not part words; type a space, or quote the word",
    r"(?<!\S)[\u2018\u201c\u201e]": "curly quotes do not quote; type straight ones",
    r"(?<!\S)#": "a comment here would be passed on as arguments; move it, or quote the #",
}


def split_command(text: str) -> list[str]:
    """Raises ValueError for what only a shell could run."""
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"a command may hold at most {MAX_CHARACTERS:,} characters")
    joined = _QUOTED.sub(lambda found: "" if found[0] == "\\\n" else found[0], text.strip())
    try:
        words = shlex.split(joined)
    except ValueError as error:
        raise ValueError(f"cannot split the command into words: {error}") from None
    bare = _QUOTED.sub(lambda found: found[0] if found[0] == "\\ " else "_", joined)
    if re.search(r"\s\\ ", bare):
        raise ValueError("YAML has joined these lines already; remove the \\ at the end of each")
    if misread := next((x for pattern, x in _MISREAD.items() if re.search(pattern, bare)), None):
        raise ValueError(misread)
    if _SHELL_OPERATOR.search(bare) or _SECOND_COMMAND.search(bare):
        with_a_shell = shlex.join(["sh", "-c", text.strip()])
        raise ValueError(f"a command runs without a shell; write it as: {with_a_shell}")
    return words


def losing_backslashes(text: str) -> list[str]:
    """The words of a command that look like paths, and whose backslashes no quote keeps."""
    unquoted = _QUOTED.sub(lambda found: found[0] if found[0][0] == "\\" else "'", text)
    return [*filter(_WINDOWS_PATH.fullmatch, re.split(r"[\s=,]", unquoted))]
