-- A language model's answers, kept so that none is paid for twice.
CREATE TABLE model_answers (
    -- A hash of the text that was sent, the model and the prompt.
    digest VARCHAR NOT NULL,
    -- The trace that was asked about, so that forgetting it erases the answer. NULL for a family.
    key BIGINT,
    -- A JSON object, or NULL where the call failed.
    answer VARCHAR,
    answered_at TIMESTAMPTZ NOT NULL DEFAULT now()
);
