CREATE TABLE imports (
    import_id INTEGER NOT NULL,
    imported_at TIMESTAMPTZ NOT NULL,
    actor VARCHAR NOT NULL,
    files VARCHAR[] NOT NULL,
    formats VARCHAR[] NOT NULL,
    taken_back_at TIMESTAMPTZ,
    -- False while it goes on, and after an interruption until it is repeated.
    finished BOOLEAN NOT NULL
);

CREATE TABLE runs (
    run_id VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    -- The name that its source gave. A second import finds the run by it, even after a rename.
    source_name VARCHAR NOT NULL,
    target VARCHAR,
    setup JSON NOT NULL,
    planned_cases VARCHAR[],
    finished BOOLEAN NOT NULL,
    started_at TIMESTAMPTZ,
    created_at TIMESTAMPTZ NOT NULL,
    import_id INTEGER NOT NULL
);

-- Each result that went into a run, so that pooling one twice adds it once.
CREATE TABLE run_parts (
    run_id VARCHAR NOT NULL,
    digest BIGINT NOT NULL,
    import_id INTEGER NOT NULL,
    occurrence_offset INTEGER NOT NULL,
    trial_offset INTEGER NOT NULL
);

CREATE TABLE traces (
    -- A hash of run_id, source_id and occurrence.
    key BIGINT NOT NULL,
    run_id VARCHAR,
    source_id VARCHAR NOT NULL,
    occurrence INTEGER NOT NULL,
    -- Whether a trace in another run, or in none, has the same id.
    id_is_shared BOOLEAN NOT NULL DEFAULT false,
    import_id INTEGER NOT NULL,
    position BIGINT NOT NULL,
    digest BIGINT NOT NULL,
    case_id VARCHAR,
    trial INTEGER,
    status VARCHAR NOT NULL,
    recorded_at TIMESTAMPTZ,
    agent VARCHAR,
    model VARCHAR,
    version VARCHAR,
    tags VARCHAR[] NOT NULL,
    tools VARCHAR[] NOT NULL,
    tool_calls INTEGER NOT NULL,
    tool_errors INTEGER NOT NULL,
    has_expected BOOLEAN NOT NULL,
    input_tokens BIGINT,
    output_tokens BIGINT,
    latency_ms DOUBLE,
    cost_usd DOUBLE,
    -- A JSON object of every measured metric.
    metrics VARCHAR,
    -- The first words of each.
    input VARCHAR NOT NULL,
    output VARCHAR NOT NULL,
    -- A JSON array of what the trace itself holds against it.
    evidence VARCHAR USING COMPRESSION zstd,
    -- The redacted trace in the native format, without its run.
    body VARCHAR NOT NULL USING COMPRESSION zstd
);

-- Each delivery of a trace that came in more than one, so that any can be taken back.
CREATE TABLE trace_parts (
    key BIGINT NOT NULL,
    import_id INTEGER NOT NULL,
    part INTEGER NOT NULL,
    body VARCHAR NOT NULL USING COMPRESSION zstd
);

CREATE VIEW trace_rows AS
SELECT
    traces.*,
    runs.name AS run,
    source_id || if(occurrence > 0, '#' || (occurrence + 1), '') AS local_id,
    if(id_is_shared AND run IS NOT NULL, run || '/' || local_id, local_id) AS trace_id,
    coalesce(recorded_at, runs.started_at) AS happened_at
FROM traces LEFT JOIN runs USING (run_id);
