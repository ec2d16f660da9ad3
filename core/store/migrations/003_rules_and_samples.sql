-- The rules that `rule_matches` was made with, and the version of each trace that they have seen.
CREATE TABLE applied_rules (name VARCHAR NOT NULL, definition VARCHAR NOT NULL);

CREATE TABLE rule_checks (key BIGINT NOT NULL, digest BIGINT NOT NULL);

-- Random samples to mark. The marks are entries in the edit log.
CREATE TABLE samples (
    sample_id INTEGER NOT NULL,
    drawn_at TIMESTAMPTZ NOT NULL,
    drawn_from VARCHAR NOT NULL,
    population BIGINT NOT NULL
);

CREATE TABLE sample_members (sample_id INTEGER NOT NULL, place BIGINT NOT NULL, key BIGINT NOT NULL);
