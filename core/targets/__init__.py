"""The agents that tests run against: how each is described, and how each is called."""
