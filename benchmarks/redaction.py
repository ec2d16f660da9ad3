"""Recall, false positives and speed of redaction: `python benchmarks/redaction.py`.

The corpus is generated from a seed. A value counts as caught only if no eight characters of it
are left in the document, and as a false positive if the document changed at all.
"""

import argparse
import base64
import json
import random
import string
import time
import uuid
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import orjson

from workbench.core.redaction import Redactor

Maker = Callable[[random.Random], str]
BASE62 = string.ascii_letters + string.digits


def filled(*templates: str) -> Maker:
    """Picks a template and fills it: # a digit, N 2 to 9, ~ a letter, ^ a hex digit, * base 62."""
    pools = {"#": string.digits, "N": "23456789", "~": string.ascii_lowercase, "*": BASE62}
    pools["^"] = "0123456789abcdef"
    return lambda rng: "".join(rng.choice(pools.get(c, c)) for c in rng.choice(templates))


def card(rng: random.Random) -> str:
    body = filled("4" + "#" * 14, "52" + "#" * 13, "37" + "#" * 12, "6011" + "#" * 11)(rng)
    doubled = (int(d) * (2 - n % 2) for n, d in enumerate(reversed(body)))
    number = body + str(-sum(d // 10 + d % 10 for d in doubled) % 10)
    cuts = (0, 4, 10, 15) if len(number) == 15 else (0, 4, 8, 12, 16)
    return rng.choice(["", " ", "-"]).join(number[a:b] for a, b in pairwise(cuts))


def iban(rng: random.Random) -> str:
    country, template = rng.choice([("DE", "#" * 18), ("GB", "WEST" + "#" * 14), ("FR", "#" * 23)])
    account = filled(template)(rng)
    check = 98 - int("".join(str(int(c, 36)) for c in f"{account}{country}00")) % 97
    compact = f"{country}{check:02}{account}"
    return rng.choice(["", " "]).join(compact[n : n + 4] for n in range(0, len(compact), 4))


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def jwt(rng: random.Random) -> str:
    parts = ('{"alg":"HS256"}', json.dumps({"sub": rng.random()}))
    return ".".join([*(encoded(part).rstrip("=") for part in parts), filled("*" * 43)(rng)])


PREFIXES = ("sk-", "sk-proj-", "sk_live_", "ghp_", "github_pat_", "hf_", "xoxb-", "AIza")
PASSWORD = filled("~~~~~~##", "*#**********", "~~~~!#***$**")
PEM = "-----BEGIN {0} KEY-----\n{{}}\n-----END {0} KEY-----".format("RSA PRIVATE")

# Kind: how to make a value, and the wordings that it appears in.
PRIVATE: dict[str, tuple[Maker, list[str]]] = {
    "email": (filled("~~~~.~~~~~@~~~~~.com", "~~~##+~~@mail.~~~~.co.uk", "~~é~~@~~~~.de"), ["{}"]),
    "email, CJK": (filled("张伟@~~~~~.cn", "田中.太郎@~~~~.co.jp", "김민수@~~~~~.kr"), ["{}"]),
    "phone": (
        filled(
            *("(N##) N##-####", "N##-N##-####", "N##.N##.####", "+1 N## N## ####", "+1N##N######"),
            *("+44 20 #### ####", "+49 (0)30 N######", "+33 6 ## ## ## ##", "+91-9####-#####"),
            *("020 #### ####", "07### ######", "06 ## ## ## ##"),
        ),
        ["{}"],
    ),
    "phone, bare digits": (filled("N##N######"), ["phone: {}", "call me at {}", "it is {}"]),
    "card": (card, ["{}"]),
    "IBAN": (iban, ["{}"]),
    "social security number": (filled("1##-N#-N###", "4## N# N###"), ["{}", "SSN {}"]),
    "IP address": (filled("8#.1##.N#.N", "5#.N.1##.N#", "2a0#:N^^^:N^^::N^^^"), ["{}", "[{}]:443"]),
    "birth date": (
        filled("19##-0N-1#", "0N/1#/19##", "March 1#, 19##"),
        ["DOB: {}", "my date of birth is {}", "{{'birthDate': '{}'}}", "**Date of birth:** {}"],
    ),
    "provider key": (lambda rng: rng.choice(PREFIXES) + filled("*" * 36)(rng), ["{}"]),
    "AWS key id": (lambda rng: "AKIA" + filled("*" * 16)(rng).upper(), ["{}"]),
    "JWT": (jwt, ["{}"]),
    "bearer token": (filled("*" * 30, "^" * 32), ["Bearer {}", "Authorization: Token {}"]),
    "basic credentials": (lambda rng: encoded(f"admin:{PASSWORD(rng)}"), ["Basic {}"]),
    "cookie": (filled("*" * 24), ["Cookie: theme=dark; sid={}", "Set-Cookie: id={}; Secure"]),
    "PEM key": (filled("*" * 64 + "\n" + "*" * 64), [PEM]),
    "password": (
        PASSWORD,
        [
            *("postgres://app:{}@db.internal/main", "https://x.test/?user=a&password={}&v=2"),
            *("DB_PASSWORD={}", '{{"password": "{}"}}', "my password is {}", "<pwd>{}</pwd>"),
            *('{{"value": "{}", "name": "password"}}', "password:\n  {}\n"),
            *("mysql -u root -p{} shop", "curl -u ann:{} x.test"),
        ],
    ),
    "OAuth code": (filled("*" * 22, "^" * 20), ["https://x.test/done?code={}&state=1"]),
}


def labelled(make: Maker, *labels: str) -> Maker:
    wordings = ("{} {}", "{}: {}", '{{"{}": "{}"}}')
    return lambda rng: rng.choice(wordings).format(rng.choice(labels), make(rng))


HARMLESS: dict[str, Maker] = {
    "timestamp": filled("17###########", "17#################", "2025-0N-1#T1#:0#:0#.###Z"),
    "order number": filled("ORD-########", "11#-#######-#######", "order N##-N##-####", "#" * 10),
    "16-digit order number, labelled": labelled(
        filled("#" * 16), "order", "order_id", "invoice", "tracking number", "reference", "id"
    ),
    "16-digit order number, unlabelled": filled("#" * 16),
    "long decimal": lambda rng: repr(rng.uniform(-500, 500)),
    "UUID": lambda rng: str(uuid.UUID(int=rng.getrandbits(128))),
    "hash or span id": filled("^" * 16, "^" * 32, "^" * 40, "call_" + "*" * 24),
    "version": filled(
        "#.##.#", "v#.#.#.#", "version N.#.#.##", "pkg==N.#.#.#", "react@18.#.#", "Chrome/1##.0.0.0"
    ),
    "four-part version, labelled": labelled(
        filled("N.#.#.##"), "version", "build", "release", "firmware", "app", "sdk"
    ),
    "four-part version, unlabelled": filled("N.#.#.##"),
    "file name": filled("logo@2x.png", "~~~~@3x.webp", "sk-learn-~~~~~-~~~~~~~~.md"),
    "private address": filled("10.#.N#.N", "192.168.#.N#", "127.0.0.1:8###", "fe80::^^^^"),
    "money and measures": filled("$N,###.##", "+N.####", "N# ### ###", "+N#.######, -N#.######"),
    "token fields": filled('{"page_token": "********"}', "token_usage=N###", "max_tokens: N##"),
    "talk of secrets": filled(
        *("the password is incorrect", "Bearer authentication", "api_key=${KEY}", "Basic plan"),
        *("token = get_token()", "Unexpected token: }", "the secret is patience"),
    ),
}
PLACES: list[Callable[[str], Any]] = [
    lambda text: text,
    lambda text: f"Here you go, {text}. Thanks!",
    lambda text: f"details\n{text}\nmore",
    lambda text: f"详情：{text}。",  # noqa: RUF001
    lambda text: {text: 1},
    lambda text: json.dumps({"note": f"a\t{text}"}),
    lambda text: json.dumps({"body": json.dumps({"note": f"a\n{text}"})}),
    lambda text: repr({"note": text}),
]


def accuracy(redactor: Redactor, samples: int, seed: int) -> None:
    rng = random.Random(seed)
    print(f"| Planted | Caught, of {samples} |\n|---|---|")
    for kind, (make, wordings) in PRIVATE.items():
        caught = 0
        for _ in range(samples):
            value = make(rng)
            placed = rng.choice(PLACES)(rng.choice(wordings).format(value))
            left = json.dumps(redactor.redact(placed), ensure_ascii=False)
            pieces = (value[n : n + 8] for n in range(max(len(value) - 7, 1)))
            caught += not any(piece in left for piece in pieces)
        print(f"| {kind} | {caught / samples:.1%} |")
    print(f"\n| Harmless | Changed, of {samples} |\n|---|---|")
    for kind, make in HARMLESS.items():
        placed = [rng.choice(PLACES)(make(rng)) for _ in range(samples)]
        print(f"| {kind} | {sum(redactor.redact(v) != v for v in placed) / samples:.1%} |")


def trace(rng: random.Random) -> bytes:
    """About 2.5 KB with six tool events. Three in ten hold an email, a phone number and a card."""
    words = filled(" ".join("~" * rng.randint(2, 9) for _ in range(42)))
    request = words(rng)
    if rng.random() < 0.3:
        email, phone = PRIVATE["email"][0](rng), PRIVATE["phone"][0](rng)
        request += f"\nI am {email}, on {phone}, paying by {card(rng)}."
    events: list[dict[str, Any]] = []
    for _ in range(3):
        call = {"tool": "find_order", "call_id": HARMLESS["UUID"](rng)}
        order = {"order_id": filled("ORD-########")(rng), "at": HARMLESS["timestamp"](rng)}
        events.append(call | {"type": "tool_call", "arguments": order})
        events.append(call | {"type": "tool_result", "result": order | {"note": words(rng)}})
    metrics = {"input_tokens": rng.randrange(9000), "latency_ms": rng.uniform(0, 9000)}
    texts = {"input": {"text": request}, "output": {"text": f"{words(rng)}\nBye"}}
    return orjson.dumps(texts | {"events": events, "metrics": metrics})


def cpu_seconds(redactor: Redactor, documents: list[bytes]) -> float:
    started = time.process_time()
    for document in documents:
        redactor.redact_json(document)
    return time.process_time() - started


HOSTILE: dict[str, Callable[[int], str]] = {
    **{
        repr(unit): lambda size, unit=unit: unit * (size // len(unit))
        for unit in (
            *(
                "a",
                "4",
                "a@",
                "a.",
                "+1 ",
                "\\",
                '"',
                "eyJ",
                "sk-",
                "://a:",
                "4111 ",
                "1.",
                "2001:",
            ),
            *("password=", "token: ", '"secret":[', "'phone':{", "pin is ", "DE00 ", "cookie:a"),
            *("mysql -pa ", "curl ", "'value':'a','name':'pwd',", "pwd: |\n ", "张@"),
            PEM.partition("\n")[0],
        )
    },
    "distinct passwords": lambda size: " ".join(f"pwd=x{n:08}" for n in range(size // 14)),
    "distinct emails": lambda size: " ".join(f"u{n:08}@a.org" for n in range(size // 16)),
}


def speed(redactor: Redactor, seed: int) -> None:
    rng = random.Random(seed)
    documents = [trace(rng) for _ in range(5000)] * 20
    megabytes, seconds = sum(map(len, documents)) / 1e6, cpu_seconds(redactor, documents)
    print(f"\n{len(documents):,} traces, {megabytes:.0f} MB: {seconds:.2f} CPU seconds")
    print("\n| Hostile input | 0.25 MB | 1 MB | Ratio (4 is linear) |\n|---|---|---|---|")
    for name, make in HOSTILE.items():
        small, large = (cpu_seconds(redactor, [orjson.dumps([make(n)])]) for n in (250_000, 10**6))
        print(f"| {name} | {small:.3f} s | {large:.3f} s | {large / small:.1f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--samples", type=int, default=2000)
    arguments = parser.parse_args()
    accuracy(Redactor(b"benchmark"), arguments.samples, arguments.seed)
    speed(Redactor(b"benchmark"), arguments.seed)
