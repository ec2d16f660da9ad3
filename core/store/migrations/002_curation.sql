-- The log of decisions. Rows are only ever added, and hold no free text.
CREATE TABLE edits (
    edit_id INTEGER NOT NULL,
    made_at TIMESTAMPTZ NOT NULL,
    actor VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    -- The edit that an undo or a redo acts on.
    target INTEGER,
    members BIGINT[] NOT NULL,
    families VARCHAR[] NOT NULL,
    -- The ids of anything else that it concerns, such as tests.
    subjects VARCHAR[] NOT NULL
);

-- An edit counts unless it is undone; an undo or redo, until the next one on the same edit.
CREATE VIEW active_edits AS
WITH reversals AS (
    SELECT target, max(edit_id) AS latest, arg_max(kind, edit_id) = 'undo' AS undone
    FROM edits WHERE target IS NOT NULL GROUP BY target
)
SELECT edit_id FROM edits
LEFT JOIN reversals ON reversals.target = coalesce(edits.target, edit_id)
WHERE if(edits.target IS NULL, undone IS NOT true, edit_id = latest);

-- What each edit decided. The current value is that of the latest active edit.

CREATE TABLE reviews (
    edit_id INTEGER NOT NULL,
    key BIGINT NOT NULL,
    decision VARCHAR NOT NULL CHECK (decision IN ('confirmed', 'added', 'dismissed')),
    reason VARCHAR
);

CREATE TABLE labels (
    edit_id INTEGER NOT NULL,
    key BIGINT NOT NULL,
    type VARCHAR,
    component VARCHAR,
    severity VARCHAR,
    summary VARCHAR,
    -- The language model that wrote it. NULL for a person.
    by_model VARCHAR
);

CREATE TABLE notes (edit_id INTEGER NOT NULL, key BIGINT NOT NULL, note VARCHAR);

CREATE TABLE placements (
    edit_id INTEGER NOT NULL,
    -- The later edit that redirected this placement.
    amended_by INTEGER,
    key BIGINT NOT NULL,
    family_id VARCHAR,
    by_hand BOOLEAN NOT NULL,
    -- A hash of the signature that a discovery saw. A change can ask for a new look.
    signed_as UBIGINT
);

CREATE TABLE family_names (
    edit_id INTEGER NOT NULL,
    family_id VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    by_model VARCHAR
);

CREATE TABLE family_states (
    edit_id INTEGER NOT NULL,
    family_id VARCHAR NOT NULL,
    state VARCHAR NOT NULL CHECK (state IN ('new', 'confirmed', 'fixed', 'dismissed')),
    since TIMESTAMPTZ NOT NULL
);

-- Every family that ever was. One is listed while it has members.
CREATE TABLE families (
    family_id VARCHAR NOT NULL,
    created_by INTEGER NOT NULL,
    first_name VARCHAR NOT NULL
);

-- Derived data, which can be rebuilt.

CREATE TABLE rule_matches (key BIGINT NOT NULL, rule VARCHAR NOT NULL, message VARCHAR NOT NULL);

CREATE TABLE signatures (
    key BIGINT NOT NULL,
    -- A hash of everything that it was made from.
    stamp VARCHAR NOT NULL,
    text VARCHAR NOT NULL,
    source VARCHAR NOT NULL,
    title VARCHAR NOT NULL,
    context VARCHAR NOT NULL
);

CREATE TABLE vectors (model VARCHAR NOT NULL, text VARCHAR NOT NULL, vector BLOB NOT NULL);

CREATE TABLE positions (key BIGINT NOT NULL, x FLOAT NOT NULL, y FLOAT NOT NULL);

CREATE TABLE derived (name VARCHAR NOT NULL, stamp VARCHAR NOT NULL, value VARCHAR);

CREATE VIEW current_reviews AS
SELECT * FROM reviews WHERE edit_id IN (FROM active_edits)
QUALIFY edit_id = max(edit_id) OVER (PARTITION BY key);

CREATE VIEW current_labels AS
SELECT * FROM labels WHERE edit_id IN (FROM active_edits)
QUALIFY edit_id = max(edit_id) OVER (PARTITION BY key);

CREATE VIEW current_notes AS
SELECT * FROM notes WHERE edit_id IN (FROM active_edits)
QUALIFY edit_id = max(edit_id) OVER (PARTITION BY key);

CREATE VIEW active_placements AS
SELECT *, (edit_id::BIGINT << 32) + coalesce(amended_by, 0) AS recency FROM placements
WHERE edit_id IN (FROM active_edits) AND coalesce(amended_by, edit_id) IN (FROM active_edits);

CREATE VIEW current_placements AS
SELECT
    key,
    arg_max_null(family_id, recency) AS family_id,
    arg_max(by_hand, recency) AS by_hand,
    arg_max_null(signed_as, recency) AS signed_as
FROM active_placements GROUP BY key;

CREATE VIEW family_titles AS
WITH renamed AS (
    SELECT * FROM family_names WHERE edit_id IN (FROM active_edits)
    QUALIFY edit_id = max(edit_id) OVER (PARTITION BY family_id)
)
SELECT
    family_id,
    coalesce(name, first_name) AS name,
    CASE WHEN name IS NULL THEN 'signature' WHEN by_model IS NULL THEN 'person' ELSE 'model' END
        AS named_by
FROM families LEFT JOIN renamed USING (family_id);

-- Every trace with evidence against it or marked by an analyst, dismissed ones included.
CREATE VIEW flagged_rows AS
SELECT
    trace_rows.*,
    CASE decision WHEN 'dismissed' THEN 'dismissed' WHEN 'confirmed' THEN 'confirmed'
        WHEN 'added' THEN 'confirmed' ELSE 'unreviewed' END AS review,
    family_id,
    coalesce(by_hand, false) AS by_hand,
    signed_as,
    current_labels.type, component, severity, summary, by_model AS labelled_by_model,
    note,
    -- What a person, or failing that a model, said went wrong.
    coalesce(
        nullif(concat_ws(' ', if(by_model IS NULL, summary, NULL), note), ''),
        if(decision = 'added', reason, NULL),
        summary
    ) AS description
FROM trace_rows
LEFT JOIN current_reviews USING (key)
LEFT JOIN current_placements USING (key)
LEFT JOIN current_labels USING (key)
LEFT JOIN current_notes USING (key)
WHERE key IN (
    SELECT key FROM traces WHERE evidence IS NOT NULL
    UNION ALL SELECT key FROM rule_matches
    UNION ALL SELECT key FROM current_reviews WHERE decision != 'dismissed'
);

CREATE VIEW failure_rows AS SELECT * FROM flagged_rows WHERE review != 'dismissed';

-- A tool failed, and nothing says whether the agent coped.
CREATE VIEW candidate_rows AS
SELECT * FROM trace_rows
WHERE status = 'unknown' AND tool_errors > 0
    AND key NOT IN (SELECT key FROM current_reviews UNION ALL SELECT key FROM rule_matches);

CREATE VIEW covered_families AS SELECT family_id FROM families WHERE false;

CREATE VIEW family_rows AS
WITH decided AS (
    SELECT * FROM family_states WHERE edit_id IN (FROM active_edits)
    QUALIFY edit_id = max(edit_id) OVER (PARTITION BY family_id)
), members AS (
    SELECT
        family_id,
        count(*) AS size,
        min(happened_at) AS first_seen,
        max(happened_at) AS last_seen,
        -- A run may be of an old version, so only production can undo a fix.
        max(happened_at) FILTER (run_id IS NULL) AS last_in_production,
        max(list_position(['low', 'medium', 'high', 'critical'], severity)) AS worst,
        bool_or(by_hand) AS has_hand_placements
    FROM failure_rows WHERE family_id IS NOT NULL GROUP BY family_id
)
SELECT
    family_id, name, size,
    CASE
        WHEN decided.state = 'fixed' AND last_in_production > since THEN 'regressed'
        WHEN decided.state IN ('fixed', 'dismissed') THEN decided.state
        WHEN family_id IN (FROM covered_families) THEN 'covered'
        ELSE coalesce(decided.state, 'new')
    END AS state,
    ['low', 'medium', 'high', 'critical'][worst] AS severity,
    first_seen, last_seen,
    if(decided.state = 'fixed', since, NULL) AS fixed_at,
    named_by,
    has_hand_placements OR named_by = 'person' OR decided.state IS NOT NULL AS curated
FROM members JOIN family_titles USING (family_id) LEFT JOIN decided USING (family_id);
