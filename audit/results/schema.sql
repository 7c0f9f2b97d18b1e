-- window_stats gains a column for each further statistic and index.
CREATE TABLE window_stats (
    study VARCHAR, run VARCHAR, split VARCHAR, member VARCHAR, issued VARCHAR, lead INTEGER,
    mse DOUBLE, nino34_forecast DOUBLE, nino34_observed DOUBLE, seed BIGINT, fold INTEGER, store VARCHAR
);
CREATE TABLE scores (
    study VARCHAR, run VARCHAR, split VARCHAR, tier VARCHAR, metric VARCHAR, value DOUBLE,
    synthetic BOOLEAN, note VARCHAR, seed BIGINT, store VARCHAR
);
CREATE TABLE member_scores (
    study VARCHAR, run VARCHAR, split VARCHAR, tier VARCHAR, member VARCHAR, metric VARCHAR, value DOUBLE,
    seed BIGINT, store VARCHAR
);
CREATE TABLE lead_scores (
    study VARCHAR, run VARCHAR, split VARCHAR, tier VARCHAR, lead INTEGER, metric VARCHAR, value DOUBLE,
    seed BIGINT, store VARCHAR
);
CREATE TABLE case_scores (
    study VARCHAR, run VARCHAR, split VARCHAR, tier VARCHAR, case_study VARCHAR, metric VARCHAR, value DOUBLE,
    seed BIGINT, store VARCHAR
);
CREATE TABLE comparisons (
    study VARCHAR, consultation VARCHAR, candidate VARCHAR, reference VARCHAR, metric VARCHAR, role VARCHAR,
    delta DOUBLE, low DOUBLE, high DOUBLE, verdict VARCHAR,
    percentile_low DOUBLE, percentile_high DOUBLE, percentile_verdict VARCHAR,
    calibrated_low DOUBLE, calibrated_high DOUBLE, calibrated_verdict VARCHAR,
    candidate_value DOUBLE, reference_value DOUBLE,
    comparison VARCHAR, effect VARCHAR, split VARCHAR, tier VARCHAR, level DOUBLE,
    method INTEGER, added_afterwards BOOLEAN, leads INTEGER[], months INTEGER[], shared VARCHAR
);
CREATE TABLE breakdowns (
    study VARCHAR, consultation VARCHAR, tier VARCHAR, run VARCHAR, reference VARCHAR, metric VARCHAR,
    month INTEGER, lead INTEGER, value DOUBLE, low DOUBLE, high DOUBLE
);
CREATE TABLE decisions (
    study VARCHAR, consultation VARCHAR, candidate VARCHAR, outcome VARCHAR,
    reference VARCHAR, comparison VARCHAR, reason VARCHAR, outcome_by_rule VARCHAR,
    post_hoc BOOLEAN, exploratory BOOLEAN, superseded BOOLEAN, tier VARCHAR, reason_code VARCHAR
);
CREATE TABLE checkpoints (
    study VARCHAR, run VARCHAR, selector VARCHAR, step INTEGER, sha256 VARCHAR, path VARCHAR,
    seed BIGINT, fold INTEGER
);
CREATE TABLE training (
    study VARCHAR, run VARCHAR, step INTEGER, member VARCHAR, metric VARCHAR, value DOUBLE,
    seed BIGINT, fold INTEGER
);
CREATE TABLE runs (
    study VARCHAR, run VARCHAR, artifact VARCHAR, settings JSON, summary JSON, observed_months JSON, provenance JSON,
    seed BIGINT, fold INTEGER
);
CREATE TABLE stores (
    study VARCHAR, store VARCHAR, part VARCHAR, months VARCHAR, quantity VARCHAR, allowed_use VARCHAR,
    simulated BOOLEAN, synthetic BOOLEAN, data_sha256 VARCHAR, sha256 VARCHAR, test_data_read BOOLEAN,
    artifact VARCHAR, summary JSON
);
CREATE TABLE diagnostics (
    study VARCHAR, diagnostic VARCHAR, measure VARCHAR, item VARCHAR, series VARCHAR, value DOUBLE
);
CREATE TABLE ledger (
    seq INTEGER, time VARCHAR, kind VARCHAR, study VARCHAR, consultation VARCHAR, hash VARCHAR, entry JSON
);
CREATE TABLE made_from (evidence VARCHAR, code VARCHAR);

-- Each resample is one row of weights. Spelled out, a simulation's would be twenty million rows.
CREATE TABLE resample_weights (study VARCHAR, consultation VARCHAR, resample INTEGER, weights SMALLINT[]);
CREATE TABLE resample_windows (study VARCHAR, consultation VARCHAR, issued VARCHAR, position INTEGER);
CREATE VIEW resamples AS
    SELECT study, consultation, resample, issued, weight::INTEGER AS weight
    FROM (
        SELECT study, consultation, resample,
            unnest(weights) AS weight, generate_subscripts(weights, 1) AS position
        FROM resample_weights
    )
    JOIN resample_windows USING (study, consultation, position);
