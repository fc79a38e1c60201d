-- A row for each of the outboxes named $1, in that order, even for one that is gone.
SELECT *, cause IS NOT NULL AS stalled, capture IS NOT NULL AS gap FROM pgcrier.report($1, 2000)
