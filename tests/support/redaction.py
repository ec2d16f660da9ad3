"""Private-looking values, assembled from pieces so that no scanner mistakes them for real."""

import base64

FILLER = "Zq8Xw3Lm9Tp2Vr7Kd4Hs6Nb1Yc5Fg0Ja3Ue8"


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def pem(body):
    label = "RSA PRIVATE" + " KEY-----"
    return f"-----BEGIN {label}\n{body}\n-----END {label}"


PREFIXES = ["sk-", "sk-ant-api03-", "sk_live_", "ghp_", "github_pat_", "hf_", "xoxb-", "AIza"]
JWT = ".".join([encoded('{"alg":"HS256"}'), encoded('{"sub":"canary"}').rstrip("="), FILLER])
PROVIDER_KEYS = [prefix + FILLER for prefix in PREFIXES] + ["AKIA" + FILLER[:16].upper()]

EMAIL = "wren.okafor@canary-mail.org"
PHONE = "(415) 867-5309"
CARD = "4539 1488 0343 6467"
IBAN = "DE89 3704 0044 0532 0130 00"
SSN = "536-90-4399"
IP_ADDRESS = "81.2.69.142"
