-- What users query. It is laid over a copy of the project, `internal`, for each query, so it
-- needs no migration. docs/sql.md describes every column.

CREATE VIEW traces AS
SELECT
    trace_id, status, run, case_id, trial, tool_calls, tool_errors, tools,
    input_tokens, output_tokens, latency_ms, cost_usd, happened_at AS recorded_at,
    agent, model, version, tags, input, output, note, import_id
FROM internal.trace_rows LEFT JOIN internal.current_notes USING (key) ORDER BY position;
COMMENT ON VIEW traces IS 'One row for each trace.';

CREATE VIEW events AS
SELECT trace_id, run, unnest(from_json(events_in(body), '[{
    "step": "INTEGER", "type": "VARCHAR", "role": "VARCHAR", "content": "VARCHAR",
    "tool": "VARCHAR", "call_id": "VARCHAR", "arguments": "JSON", "result": "JSON",
    "error": "VARCHAR", "timestamp": "TIMESTAMPTZ"
}]'), max_depth := 2)
FROM internal.trace_rows;
COMMENT ON VIEW events IS 'One row for each message, tool call and tool result, in full.';

CREATE VIEW tool_calls AS
SELECT trace_id, run, unnest(from_json(calls_in(body), '[{
    "number": "INTEGER", "tool": "VARCHAR", "arguments": "JSON", "answered": "BOOLEAN",
    "result": "JSON", "error": "VARCHAR"
}]'), max_depth := 2)
FROM internal.trace_rows WHERE tool_calls > 0;
COMMENT ON VIEW tool_calls IS 'One row for each tool call, with its result.';

CREATE VIEW evaluations AS
SELECT trace_id, run, unnest(from_json(evaluations_in(body), '[{
    "name": "VARCHAR", "passed": "BOOLEAN", "score": "DOUBLE", "reason": "VARCHAR"
}]'), max_depth := 2)
FROM internal.trace_rows;
COMMENT ON VIEW evaluations IS 'One row for each verdict or score that an evaluator gave.';

CREATE VIEW metrics AS
SELECT trace_id, run, metric.key AS name, metric.value AS value
FROM (
    SELECT trace_id, run, unnest(map_entries(metrics::JSON::MAP(VARCHAR, DOUBLE))) AS metric
    FROM internal.trace_rows
);
COMMENT ON VIEW metrics IS 'One row for each number that was measured on a trace.';

CREATE VIEW documents AS SELECT trace_id, run, body::JSON AS document FROM internal.trace_rows;
COMMENT ON VIEW documents IS 'Each whole trace as JSON, for the fields that no other view has.';

CREATE VIEW failures AS
SELECT
    trace_id, family_id, name AS family, text AS signature, title, review, status,
    coalesce(evidence::JSON ->> '$[*].kind', [])
        || if(key IN (SELECT key FROM internal.rule_matches), ['rule'], []) AS evidence,
    type, component, severity, summary, labelled_by_model, note, by_hand,
    run, case_id, trial, happened_at AS recorded_at, model, version, tags, input
FROM internal.failure_rows
LEFT JOIN internal.signatures USING (key) LEFT JOIN internal.family_titles USING (family_id)
ORDER BY position;
COMMENT ON VIEW failures IS 'One row for each failure that has not been dismissed.';

CREATE VIEW evidence AS
SELECT trace_id, review, kind, source, message
FROM internal.flagged_rows JOIN (
    SELECT key, unnest(from_json(
        evidence, '[{"kind": "VARCHAR", "source": "VARCHAR", "message": "VARCHAR"}]'
    ), max_depth := 2) FROM internal.traces
    UNION ALL SELECT key, 'rule', rule, message FROM internal.rule_matches
    UNION ALL SELECT key, 'analyst', actor, reason
    FROM internal.current_reviews JOIN internal.edits USING (edit_id) WHERE decision != 'dismissed'
) USING (key);
COMMENT ON VIEW evidence IS 'One row for each reason to think that a trace failed.';

CREATE VIEW families AS
SELECT
    family_id, name, size, state, size / (SELECT count(*) FROM internal.failure_rows) AS share,
    severity, first_seen, last_seen, fixed_at, named_by, curated
FROM internal.family_rows ORDER BY size DESC, family_id;
COMMENT ON VIEW families IS 'One row for each family that has members.';

CREATE VIEW tests AS
SELECT
    test_id, trace_id, case_id, title, own.status, verified, siblings, siblings_passed,
    passes_politely, needs_fixtures, needs, family_id, family, own.tags, own.hash,
    reviewer, reviewed_at, latest.body::JSON AS definition
FROM internal.test_rows AS own
JOIN (SELECT edit_id, test_id, body FROM internal.test_versions) AS latest USING (edit_id, test_id)
LEFT JOIN internal.trace_rows ON trace_rows.key = own.key ORDER BY test_id;
COMMENT ON VIEW tests IS 'One row for each regression test.';

-- Filled from the statistics that `runs list` shows.
CREATE TABLE runs (
    name VARCHAR, run_id VARCHAR, target VARCHAR, model VARCHAR, started_at TIMESTAMPTZ,
    finished BOOLEAN, cases BIGINT, trials BIGINT, passed BIGINT, failed BIGINT, errors BIGINT,
    unmeasured BIGINT, missing BIGINT, pass_rate DOUBLE, ci_low DOUBLE, ci_high DOUBLE,
    cost_usd DOUBLE, latency_ms DOUBLE, total_tokens DOUBLE, baseline BOOLEAN, is_rerun BOOLEAN,
    setup JSON
);
COMMENT ON TABLE runs IS 'One row for each run, with its pass rate.';

CREATE VIEW trials AS
SELECT
    run,
    coalesce(case_id, source_id) AS case_id,
    coalesce(trial, row_number() OVER (
        PARTITION BY run_id, coalesce(case_id, source_id) ORDER BY position
    ) - 1) AS trial,
    verdict(status, decision) AS status,
    trace_id, latency_ms, cost_usd, evidence ->> '$[0].message' AS evidence
FROM internal.trace_rows LEFT JOIN internal.current_reviews USING (key)
WHERE run_id IS NOT NULL ORDER BY position;
COMMENT ON VIEW trials IS 'One row for each attempt at a case in a run.';

CREATE VIEW results AS
SELECT
    run, case_id, count(*) AS trials,
    count(*) FILTER (status = 'success') AS passed,
    count(*) FILTER (status = 'failure') AS failed,
    count(*) FILTER (status = 'error') AS errors,
    count(*) FILTER (status = 'unknown') AS unmeasured,
    passed / nullif(passed + failed, 0) AS pass_rate
FROM trials GROUP BY run, case_id ORDER BY run, case_id;
COMMENT ON VIEW results IS 'One row for each case that a run tried.';

-- Filled from the entries that `history` shows.
CREATE TABLE edits (
    edit_id INTEGER, made_at TIMESTAMPTZ, actor VARCHAR, kind VARCHAR, description VARCHAR,
    failures BIGINT, families VARCHAR[], target INTEGER, undone BOOLEAN
);
COMMENT ON TABLE edits IS 'One row for each entry in the history.';

CREATE VIEW imports AS
SELECT import_id, imported_at, actor, files, formats, finished, taken_back_at
FROM internal.imports ORDER BY import_id;
COMMENT ON VIEW imports IS 'One row for each import that changed the project.';
