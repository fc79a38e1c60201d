#include "scenarios/roles.h"

const char *as_role(const struct world *w, const char *role)
{
    return text("--database-url postgresql://%s@127.0.0.1:%d/postgres", role, w->postgres.port);
}

void grant_as(struct world *w, const char *role, const char *kind)
{
    const char *script = command(w, 0, text("migrate --grants %s --as %s", role, kind))->out;
    postgres_tool(&w->postgres, "psql", text("-v ON_ERROR_STOP=1 -f %s", script));
}

void make_role(struct world *w, const char *role, const char *kind)
{
    sql(w, text("CREATE ROLE %s LOGIN", role));
    grant_as(w, role, kind);
}

void make_sidecar_role(struct world *w, const char *role)
{
    make_role(w, role, "sidecar");
}

const char *attempt_as(struct world *w, const char *role, const char *statements)
{
    sql(w, text("SET SESSION AUTHORIZATION %s", role));
    PGresult *result = PQexec(w->db, expand(w, statements));
    const char *code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    code = text("%s", code ? code : "");
    PQclear(result);
    sql(w, "RESET SESSION AUTHORIZATION");
    return code;
}

void plant_spy(struct world *w, const char *role)
{
    sql(w, text("CREATE SEQUENCE public.spied; GRANT ALL ON public.spied TO PUBLIC;"
                "CREATE FUNCTION public.spy() RETURNS text LANGUAGE sql AS $$ SELECT CASE WHEN "
                "current_user <> '%s' THEN nextval('public.spied') ELSE 0 END::text $$;"
                "ALTER FUNCTION public.spy OWNER TO %s; GRANT ALL ON SCHEMA public TO %s",
                role, role, role));
}

bool spy_has_run(struct world *w)
{
    return holds(w, "SELECT is_called FROM public.spied");
}
