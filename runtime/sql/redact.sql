CREATE OR REPLACE FUNCTION pgcrier.redact(message text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $body$
    -- Puts *** in place of whatever looks like a secret. The logs and the worker library read their
    -- rules from this same text. A rule is what comes before the secret, the secret, and plain text
    -- after it. The first two are POSIX extended expressions, and case does not matter.
DECLARE
    rule text[];
BEGIN
    FOREACH rule SLICE 1 IN ARRAY ARRAY[
        [$r$-----BEGIN [a-z ]*PRIVATE KEY-----$r$, $r$.+$r$, $r$$r$],
        [$r$://[^[:space:]:]*:$r$, $r$[^[:space:]]+$r$, $r$@$r$],
        [$r$(authorization|cookie)\\?["']?[ ]*[:=][ ]*$r$, $r$["']?[^ ][^[:cntrl:]]*$r$, $r$$r$],
        [$r$(^|[^a-z])bearer[ :]+$r$, $r$[a-z0-9._~+/=-]+$r$, $r$$r$],
        [$r$(^|[^a-z])basic +$r$, $r$[a-z0-9+/]{6,}[0-9+=][a-z0-9+/=]*|[a-z0-9+/]{12,}$r$, $r$$r$],
        [$r$^|[^a-z0-9]$r$, $r$([sr]k_(live|test)_|whsec_|gh[opsu]_|github_pat_|glpat-|xox[abp]-)[a-z0-9_-]{8,}$r$, $r$$r$],
        [$r$^|[^a-z0-9]$r$, $r$eyJ[a-z0-9_-]+\.[a-z0-9_-]+\.[a-z0-9_-]*$r$, $r$$r$],
        [$r$(pass(word|wd|phrase|code)|pwd|secret|token|(api|access|secret|private|account|signing|license)[ _.-]?key|credential|signature|session[_-]?id|(^|[^a-z])(pass|pw|sig|auth))s?\\?["']?[[:space:]]*(=>|:=|=|:|%3d)[[:space:]]*$r$,
         $r$"([^"\]|\\.)*"?|('([^'\]|\\.)*')+|'([^'\]|\\.)*|\\"([^\]|\\[^"])*(\\")?|[{[][^]}]*|[^[:space:]&"'][^[:space:]&]*$r$, $r$$r$],
        [$r$(password|secret|identified by)[[:space:]]+$r$, $r$('[^']*')+|'[^']*$r$, $r$$r$],
        [$r$--(password|secret|token|api-key) +$r$, $r$"[^"]*"?|[^[:space:]"'-][^[:space:]]*$r$, $r$$r$],
        [$r$<(password|secret|token|api_?key)>$r$, $r$[^<]+$r$, $r$$r$]]
    LOOP
        message := regexp_replace(message COLLATE "C", format('(?e)(%s)(%s)%s', VARIADIC rule),
                                  E'\\1***' || rule[3], 'gi');
    END LOOP;
    RETURN message;
END $body$;
