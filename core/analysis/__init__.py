"""Describing failures and naming families with a language model. Nothing else depends on it."""
