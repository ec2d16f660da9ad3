"""Real tracebacks, from small broken programs run under varied call stacks."""

import linecache
import random
import traceback

_WORDS = ["price", "user_id", "total", "config", "rows", "Berlin", "n/a", "items", "token", "score"]
_NAMES = ["load", "handle", "process", "step", "run_tool", "parse", "summarise", "fetch", "main"]
_OBJECTS = ["None", "3", "2.5", "[1, 2]", "{'a': 1}", "(1,)", "{1}"]

# Each set maps a bug to the statements that have it.
BUGS = {
    "builtins": {
        "missing key": ["{{'a': 1}}[{word!r}]", "{{}}[{number}]", "os.environ[{word!r}]"],
        "no attribute": ["({object}).{name}", "json.{name}_all", "str.{name}"],
        "index": ["[1][{number}]", "(1,)[{number}]", "'a'[{number}]"],
        "not a number": ["int({word!r})", "float({word!r})"],
        "undefined": ["{name}_{other}", "print({other}_value)"],
        "operands": ["({object}) - 'a'", "None + ({object})", "({object}) / None"],
        "zero": ["{number} / 0", "{number} // 0", "{number}.5 / 0", "{number} % 0"],
        "no file": ["open('missing/{name}/{number}.csv')", "os.listdir('missing_{name}')"],
        "bad json": ["json.loads({word!r})", "json.loads('{{{name}: 1}}')", "json.loads('[1] 2')"],
        "no module": ["import {name}_{other}", "import json.{name}"],
        "arguments": ["def {name}_it(a, {other}): pass\n    {name}_it()"],
        "recursion": ["def again(): again()\n    again()"],
    },
    "libraries": {
        "date": ["datetime.datetime.strptime({word!r}, '%Y-%m-%d')"],
        "not serialisable": ["json.dumps({{1}})", "json.dumps(b'x')", "json.dumps(os)"],
        "keyword": ["textwrap.dedent({other}=1)", "json.load(1, 2, {name}=3)", "len({other}=1)"],
        "unpack": ["a, b = range({number} + 2)", "a, b, c = [1]"],
        "encoding": ["bytes([200, {number}]).decode()", "bytes([65, 255]).decode('ascii')"],
        "regex": ["re.compile('({name}')", "re.compile('[{name}')", "re.compile('*{name}')"],
        "wrapped": [
            "try: {{}}[{word!r}]\n    except KeyError as e:"
            " raise RuntimeError('Tool {name} gave up after {number} attempts') from e"
        ],
        "shape": ["numpy.ones({number} + 1) + numpy.ones(({number}, 1000))"],
        "not callable": ["value = {object}\n    value()"],
        "assertion": ["assert False, 'expected {number} rows of {other}, got 0'"],
        "validation": ["pydantic.create_model({name!r}.title(), {other}=int)({other}={word!r})"],
    },
    "agents": {
        "none": ["value = None\n    value[{word!r}]", "value = None\n    value[{number}]"],
        "not iterable": ["list({number})", "for _ in None: pass", "sum(2.5)"],
        "compare": ["({object}) < 'a'", "sorted([{number}, None])", "max('a', {number})"],
        "sql": ["sqlite3.connect(':memory:').execute('select * from {other}_{name}')"],
        "syntax": ["compile('{name}(1,', 'cell', 'exec')", "compile('{name} = = 1', 'c', 'exec')"],
        "import name": ["from json import {name}_x", "from os.path import {other}"],
        "unhashable": ["{{[1]: 2}}", "hash({{}})", "set([{{1}}])"],
        "empty": ["max([])", "min([])"],
        "not in list": ["[1].index({word!r})", "[0].index({number})"],
        "xml": ["ElementTree.fromstring('<{name}><{other}></{name}>')"],
        "unbound": ["{other} += 1"],
        "quota": ["raise ConnectionError('{name}.example.com refused request {number}: quota')"],
    },
}
_IMPORTS = "import datetime, json, numpy, os, pydantic, re, sqlite3, textwrap\n"
_IMPORTS += "from xml.etree import ElementTree\n"


def tracebacks(name: str, count: int = 300, seed: int = 0) -> list[tuple[str, str]]:
    """(traceback, bug) pairs."""
    rng, bugs = random.Random(seed), BUGS[name]
    chosen = rng.choices(list(bugs), [1 / (3 + rank) for rank in range(len(bugs))], k=count)
    return [(_crash(rng, rng.choice(bugs[bug])), bug) for bug in chosen]


def _crash(rng: random.Random, statement: str) -> str:
    body = statement.format(
        word=rng.choice(_WORDS),
        name=rng.choice(_NAMES),
        other=rng.choice([word for word in _WORDS if word.isidentifier()]),
        object=rng.choice(_OBJECTS),
        number=rng.randint(2, 99),
    )
    source = _IMPORTS
    for function in rng.sample(_NAMES, rng.randint(1, 5)):
        source += f"def {function}():\n    {body}\n"
        body = f"return {function}()"
    source += body.removeprefix("return ") + "\n"
    path = f"/srv/{rng.choice(_NAMES)}/job_{rng.randrange(999)}.py"
    linecache.cache[path] = (len(source), None, source.splitlines(keepends=True), path)
    try:
        exec(compile(source, path, "exec"), {"__name__": "job"})
    except Exception as error:
        frames = error.__traceback__.tb_next if error.__traceback__ else None
        return "".join(traceback.format_exception(type(error), error, frames))
    raise AssertionError(f"This did not fail:\n{source}")
