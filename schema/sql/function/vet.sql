CREATE OR REPLACE FUNCTION pgcrier.vet(target regclass, action text) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Fails if that action on the table would run a lesser role's code with the caller's rights.
DECLARE
    code record;
BEGIN
    IF pgcrier.outranks(NULL) THEN
        code := pgcrier.foreign_code(target, action);
        IF code.what IS NOT NULL THEN
            RAISE EXCEPTION 'role % would gain the rights of % through %, on %', code.author, current_user, code.what, target
                USING ERRCODE = 'insufficient_privilege',
                      HINT = 'connect as a role that has only what pgcrier migrate --grants prints, '
                             'or make the function SECURITY DEFINER';
        END IF;
    END IF;
END $$;
