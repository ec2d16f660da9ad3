"""Keeping users' text from being read as Markdown."""

import re

_PUNCTUATION = re.compile(r"([!-/:-@\[-`{-~])")
# Streamlit turns these into emoji, icons, arrows and links even when they are escaped.
_SHORTHAND = re.compile(r"(?<=:)(?=[\w+/-]+:|//)|(?<=[-<>~])(?=[-=>])|(?<=www)(?=\.)|(?=@\w)")


def md(text: object) -> str:
    """Users' text for anywhere that Streamlit reads Markdown: labels, captions, help, toasts."""
    return _PUNCTUATION.sub(r"\\\1", _SHORTHAND.sub("\u2060", " ".join(str(text).split())))
