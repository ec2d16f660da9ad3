-- Each draft, edit or import of a test. The latest one whose edit is active is the test.
CREATE TABLE test_versions (
    edit_id INTEGER NOT NULL,
    test_id VARCHAR NOT NULL,
    -- Its source trace, and every trace whose text it holds.
    key BIGINT,
    drawn_from BIGINT[] NOT NULL,
    hash VARCHAR NOT NULL,
    title VARCHAR NOT NULL,
    tags VARCHAR[] NOT NULL,
    -- The family named for a test that has no source trace here.
    family_id VARCHAR,
    -- The redacted test, without its status, review or family.
    body VARCHAR NOT NULL USING COMPRESSION zstd,
    -- Derived: its latest check against the record.
    verified BOOLEAN NOT NULL,
    siblings INTEGER NOT NULL,
    siblings_passed INTEGER NOT NULL,
    passes_politely BOOLEAN NOT NULL,
    needs_fixtures BOOLEAN NOT NULL,
    needs VARCHAR
);

-- A decision holds only for the hash that was reviewed.
CREATE TABLE test_reviews (
    edit_id INTEGER NOT NULL,
    test_id VARCHAR NOT NULL,
    hash VARCHAR NOT NULL,
    status VARCHAR NOT NULL CHECK (status IN ('draft', 'approved', 'rejected')),
    reviewer VARCHAR,
    reviewed_at TIMESTAMPTZ,
    reason VARCHAR,
    -- As they were at approval, so that a later merge cannot change a comparison.
    family_id VARCHAR,
    family VARCHAR
);

CREATE VIEW test_rows AS
WITH versions AS (
    SELECT * EXCLUDE (body), min(edit_id) OVER (PARTITION BY test_id) AS created_by
    FROM test_versions WHERE edit_id IN (FROM active_edits)
    QUALIFY edit_id = max(edit_id) OVER (PARTITION BY test_id)
), decisions AS (
    SELECT * FROM test_reviews WHERE edit_id IN (FROM active_edits)
    QUALIFY edit_id = max(edit_id) OVER (PARTITION BY test_id)
)
SELECT
    versions.* EXCLUDE (family_id),
    coalesce(decisions.status, 'draft') AS status,
    reviewer, reviewed_at, reason,
    decisions.family_id AS approved_family_id,
    decisions.family AS approved_family,
    -- The family that it covers today: its source's, wherever that has been moved.
    titles.family_id,
    titles.name AS family
FROM versions
LEFT JOIN decisions ON decisions.test_id = versions.test_id AND decisions.hash = versions.hash
LEFT JOIN current_placements AS placed ON placed.key = versions.key
LEFT JOIN family_titles AS titles
    ON titles.family_id = coalesce(placed.family_id, versions.family_id);

CREATE OR REPLACE VIEW covered_families AS
SELECT DISTINCT family_id FROM test_rows WHERE status = 'approved' AND family_id IS NOT NULL;
