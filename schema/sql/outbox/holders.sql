-- Follows a look at sequence $1's last value: who may still commit an id drawn by then, and whether
-- all of the earlier list $2 have ended.
SELECT * FROM pgcrier.holders(ARRAY[$1::text::regclass::oid], $2::text[])
