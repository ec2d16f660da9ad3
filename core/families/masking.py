"""Strip from a message what differs between two occurrences of one problem."""

import re

LONGEST_READ = 4000
LONGEST_KEPT = 400

EXCEPTION_NAME = r"[A-Z]\w*(?:Error|Exception|Warning|Exit|Interrupt|Iteration|Timeout|Failure)\b"
_RAISED = re.compile(
    rf"^(?:E +|Caused by: |[ |]*)(?:[\w$<>]+\.)*((?:{EXCEPTION_NAME}|Error)(?::.*)?)$", re.MULTILINE
)
_FRAME = re.compile(r'^[ |]*File ".*", line \d+.*\n(?:[ |]+.*\n)*', re.MULTILINE)
_STACK = re.compile(r"^[ \t]+at \S.*$|^E {3}", re.MULTILINE)
_MODULE = re.compile(r"^(?:[\w<>]+\.)+(?=[A-Z]\w+(?::|$))")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")

_STRING = r"""(?:'((?:[^'\\\n]|\\.|(?<=\w)'(?=\w)){0,1000}?)'|"((?:[^"\\\n]|\\.){0,1000})")"""
_QUOTED = re.compile(
    rf"(?<![\w\\])[bru]?(?:{_STRING}|`[^`\n]{{0,300}}`|\u201c[^\u201d\n]{{0,300}}\u201d)(?!\w)"
)
_EXPLANATION = re.compile(
    rf"""(?:^\[|["'](?:\w*message|msg|errors?|detail|reason)["']\s*:\s*\[?)\s*{_STRING}(?!\w)"""
)
_BRACKETED = re.compile(r"\{[^{}\[\]]*\}|\[[^{}\[\]]*\]")
_PROSE_IN_BRACKETS = re.compile(r"\[[A-Za-z]+(?: [A-Za-z]+){2,}\.?\]")
_CUT_DUMP = re.compile(r"""[{\[][\s{\[]*(?:_|["']).*""", re.DOTALL)
_VALUES = re.compile(
    r"""
      (?P<kept>
          \b(?i:HTTP|status|code|error)[\s:=_]{1,3}[45]\d\d\b(?![.,]\d)
        | \b[a-z]{2,}\d[a-z]*_[a-z_]+\b(?![\w-])
      )
    | <[^<>\n]{1,200}\ at\ 0x\w+> | <(?:class|function|module)\ [^<>]{1,200}>
    | \b[a-z]{2,12}://[^\s,;)]+
    | (?<![\w.+-])[\w.+-]+@[\w.-]+
    | (?<![\w/.~\\])(?:[A-Za-z]:\\|~?\.{0,2}/+)[\w.~$][\w./\\+~$=-]*(?<!\.)
    | (?<![\w/.-])[\w.-]+/[\w./-]*\.[a-z]{1,5}\b
    | (?<![\w.-])[\w-]+\.(?:py|js|ts|jsonl?|ya?ml|csv|txt|pdf|md|log|xlsx?|docx?|png|html)\b
    | (?<![\w-])[-+$\#€£]*(?=[\w-]*\d)[A-Za-z\d_-]+(?:[.:,/]\d[A-Za-z\d_-]*)*%?
    | \d+
    | (?<==)(?:true|false|null)\b | (?:(?<==)|(?<=:\ ))(?:True|False|None|true|false|null)\b(?!\ \w)
    """,
    re.VERBOSE,
)
_RUNS = re.compile(r"(?<!\w)_(?:[\s,:=*/+-]*_(?!\w))+")
_TUPLE = re.compile(r"(?<!\w)\(\s*_\s*,?\)")


def mask(message: str) -> str:
    """The message with `_` for ids, numbers, paths, quoted values and embedded data.

    >>> mask("Order #W123 not found in {'orders': [1, 2]}")
    'Order _ not found in _'
    """
    text = last_exception(message)[:LONGEST_READ].strip()
    masked = _mask_values(text)
    # An API's error is often all data, with the sentence that matters inside it.
    if len(re.findall(r"[^\W\d_]+", masked)) < 5 and (explained := _explanation(text)):
        masked = f"{masked.rstrip(' _-:')}: {_mask_values(explained)}".lstrip(": ")
    if not any(character.isalpha() for character in masked):
        masked = _mask_values(re.sub(r"""["`{}\[\]\u201c\u201d]|\B'|'\B""", " ", text))
    return masked[:LONGEST_KEPT]


def is_exception(text: str) -> bool:
    """Whether a masked text starts as a raised error does."""
    return re.match(rf"{EXCEPTION_NAME}(?::|$)", text) is not None


def _explanation(text: str) -> str | None:
    strings = (found[1] or found[2] or "" for found in _EXPLANATION.finditer(text))
    return next((re.sub(r"""\\(["'])""", r"\1", s) for s in strings if s.count(" ") >= 2), None)


def last_exception(message: str) -> str:
    """The line of a stack trace that names the problem. Other text comes back whole."""
    message = _COLOUR.sub("", message).replace("\r\n", "\n")
    tail = message[-4 * LONGEST_READ :]
    if frames := list(_FRAME.finditer(tail)):
        last = tail[frames[-1].end() :].partition("\n")[0]
        if re.match(r"[\w.<>]+(?::|$)", last):
            return _MODULE.sub("", last)
    if (frames or _STACK.search(tail)) and (raised := _RAISED.findall(tail)):
        return str(raised[-1])
    return _MODULE.sub("", _STACK.sub("", message[:LONGEST_READ]))


def _mask_values(text: str) -> str:
    text = _QUOTED.sub("_", text)
    text = _PROSE_IN_BRACKETS.sub(lambda found: found[0][1:-1], text)
    for _ in range(12):
        text, replaced = _BRACKETED.subn(" _ ", text)
        if not replaced:
            break
    text = _VALUES.sub(lambda found: found["kept"] or "_", _CUT_DUMP.sub("_", text))
    text = " ".join(_RUNS.sub("_", _TUPLE.sub("_", _RUNS.sub("_", text))).split())
    return re.sub(r"(?<=_) (?=[.,:;)])|(?<=[=(]) (?=_)", "", text)
