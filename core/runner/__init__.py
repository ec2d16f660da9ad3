"""Running tests against targets, and keeping every finished trial."""
