"""Calling language models, and the plumbing that every outbound call shares.

Only `client` and `retries` load httpx, so import from the modules themselves.
"""
