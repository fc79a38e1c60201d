CREATE TABLE pgcrier.schedule (
    tenant     text NOT NULL DEFAULT '',
    name       text,
    outbox     regclass NOT NULL REFERENCES pgcrier.outbox ON DELETE CASCADE,
    cron       text,                 -- null: it fires once
    event      json NOT NULL,        -- the outbox row's columns
    next_at    timestamptz NOT NULL,
    try_at     timestamptz NOT NULL, -- later than next_at after a failure
    fired_at   timestamptz,
    last_error text,
    PRIMARY KEY (tenant, name)
);
CREATE INDEX ON pgcrier.schedule (outbox, try_at);
CREATE INDEX ON pgcrier.schedule (outbox, next_at) WHERE last_error IS NOT NULL;
