"""Strip from a message what differs between two occurrences of one problem."""

import re

LONGEST_READ = 4000
LONGEST_KEPT = 400

_EXCEPTION = re.compile(
    r"^(?:E +|Caused by: |[ |]*)(?:[\w$<>]+\.)*"
    r"([A-Z]\w*(?:Error|Exception|Warning|Exit|Interrupt|Iteration|Timeout|Failure)(?::.*)?)$",
    re.MULTILINE,
)
_FRAME = re.compile(r'^[ |]*File ".*", line \d+.*\n(?:[ |]* {4}.*\n)*', re.MULTILINE)
_STACK = re.compile(r"^\s+at \S.*$|^E {3}", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_QUOTED = re.compile(
    r"""(?<![\w\\])[bru]?(?:'((?:[^'\\\n]|\\.|(?<=\w)'(?=\w)){0,300}?)'"""
    r"""|"((?:[^"\\\n]|\\.){0,300})"|`([^`\n]{0,300})`|\u201c([^\u201d\n]{0,300})\u201d)(?!\w)"""
)
_EXPLANATION = re.compile(r"""["'](?:message|msg|error|detail|reason)["']\s*:\s*(["'])(.{8,}?)\1""")
_BRACKETED = re.compile(r"\{[^{}\[\]]*\}|\[[^{}\[\]]*\]")
_PROSE_IN_BRACKETS = re.compile(r"\[[A-Za-z]+(?: [A-Za-z]+){2,}\.?\]")
_VALUES = re.compile(
    r"""
      <[^<>\n]{1,200}\ at\ 0x\w+> | <(?:class|function|module)\ [^<>]{1,200}>
    | \b[a-z]{2,12}://[^\s,;)]+
    | (?<![\w.+-])[\w.+-]+@[\w.-]+
    | (?<![\w/.~\\])(?:[A-Za-z]:\\|~?\.{0,2}/)[\w.~$][\w./\\+~$=-]*(?<!\.)
    | (?<![\w/.-])[\w.-]+/[\w./-]*\.[a-z]{1,5}\b
    | (?<![\w.-])[\w-]+\.(?:py|js|ts|json|jsonl|ya?ml|csv|txt|pdf|md|log|xlsx?|docx?|png|html)\b
    | \b(?!(?:4\d\d|5\d\d)\b(?<=(?:HTTP|code)\ \d\d\d))(?<![\w-])[\w-]*\d(?:[\w-]|[.:,/](?=\w*\d))*
    """,
    re.VERBOSE,
)
_SIGNED = re.compile(r"(?<!\w)[-+$#€£]+_|_%")
_RUNS = re.compile(r"(?<!\w)_(?:[\s,:=*/+-]*_(?!\w))+")
_TUPLE = re.compile(r"\(_,?\)")


def mask(message: str) -> str:
    """The message with `_` for ids, numbers, paths, quoted values and embedded data.

    >>> mask("Order #W123 not found in {'orders': [1, 2]}")
    'Order _ not found in _'
    """
    text = last_exception(_COLOUR.sub("", message))[:LONGEST_READ]
    masked = _mask_values(text)
    # An API's error is often all data, with the sentence that matters inside it.
    if len(masked.split()) < 8 and (explained := _EXPLANATION.search(text)):
        masked = f"{masked} {_mask_values(explained[2])}".removeprefix("_ ")
    if not any(character.isalpha() for character in masked):
        masked = _VALUES.sub("_", re.sub(r"""["'`{}\[\]]""", " ", text))
    return " ".join(masked.split())[:LONGEST_KEPT]


def last_exception(message: str) -> str:
    """The line of a stack trace that names the problem. Other text comes back whole."""
    if "\n" not in message:
        return message
    tail = message[-4 * LONGEST_READ :]
    if frames := list(_FRAME.finditer(tail)):
        last = tail[frames[-1].end() :].lstrip(" |").partition("\n")[0]
        if last.strip():
            return re.sub(r"^(?:[\w<>]+\.)+(?=\w+(?::|$))", "", last)
    if _STACK.search(tail) and (raised := _EXCEPTION.findall(tail)):
        return str(raised[-1])
    return _STACK.sub("", message[:LONGEST_READ])


def _mask_values(text: str) -> str:
    text = _QUOTED.sub("_", text)
    text = _PROSE_IN_BRACKETS.sub(lambda found: found[0][1:-1], text)
    for _ in range(12):
        text, replaced = _BRACKETED.subn(" _ ", text)
        if not replaced:
            break
    text = re.sub(r"[{\[]+\s*_.*", "_", text, flags=re.DOTALL)  # a dump that was cut short
    text = _SIGNED.sub("_", _VALUES.sub("_", text))
    text = _RUNS.sub("_", _TUPLE.sub("_", _RUNS.sub("_", text)))
    return re.sub(r"(?<=_) +(?=[.,:;)])", "", " ".join(text.split()))
