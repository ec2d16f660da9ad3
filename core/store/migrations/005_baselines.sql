-- Promotions of a run to the baseline. Who and when are in the edit log.
CREATE TABLE promotions (edit_id INTEGER NOT NULL, run_id VARCHAR NOT NULL, reason VARCHAR);
