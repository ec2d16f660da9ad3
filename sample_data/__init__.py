"""A simulated support agent, and the generator of its traces."""
