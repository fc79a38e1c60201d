#include "scenarios/removing.h"

const char *dump_schema(struct world *w, const char *flags)
{
    const char *dump = postgres_tool(&w->postgres, "pg_dump", text("--schema-only %s", flags));
    const char *key = strstr(dump, "\\restrict ");
    return key ? replace_all(dump, text("%.*s", (int)strcspn(key + 1, "\n"), key + 1), "") : dump;
}

int64_t triggers_on(struct world *w, const char *table)
{
    return number(w, text("SELECT count(*) FROM pg_trigger WHERE tgrelid = '%s'::regclass AND "
                          "starts_with(tgname, 'pgcrier_')",
                          table));
}

PGconn *begin_with(struct world *w, const char *statements)
{
    PGconn *db = db_connect(w->postgres.url);
    db_run(db, text("BEGIN; %s", statements));
    return db;
}
