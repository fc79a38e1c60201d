#include "scenarios/reloading.h"

#include <stdio.h>

#define TAKEN "reloaded the settings"
#define REFUSED "the earlier settings stay in force"

void rewrite_settings(struct world *w, const char *yaml)
{
    const char *draft = text("%s/draft.yaml", w->folder);
    file_write(draft, expand(w, yaml));
    assert_int_equal(rename(draft, text("%s/pgcrier.yaml", w->folder)), 0);
}

size_t reloads_ended(const struct process *sidecar)
{
    const char *log = log_of(sidecar);
    return count_of(log, TAKEN) + count_of(log, REFUSED);
}

const char *reload(struct world *w, const struct process *sidecar, const char *yaml)
{
    size_t ended = reloads_ended(sidecar);
    size_t seen = strlen(log_of(sidecar));
    if (yaml)
        rewrite_settings(w, yaml);
    signal_send(sidecar->pid, SIGHUP);
    await(reloads_ended(sidecar) > ended);
    return log_of(sidecar) + seen;
}

const char *reload_well(struct world *w, const struct process *sidecar, const char *yaml)
{
    const char *said = reload(w, sidecar, yaml);
    assert_has(said, TAKEN);
    return said;
}

void reload_in_vain(struct world *w, const struct process *sidecar, const char *yaml,
                    const char *cause)
{
    const char *said = reload(w, sidecar, yaml);
    assert_has(said, REFUSED);
    assert_has(said, cause);
}

bool is_owned(struct world *w, const char *table)
{
    return holds(
        w, text("SELECT owner IS NOT NULL FROM pgcrier.lease WHERE outbox = to_regclass('%s')",
                table));
}

const char *tenure_of(struct world *w, const char *table)
{
    await(is_owned(w, table));
    return sql(w,
               text("SELECT owner || ' ' || epoch FROM pgcrier.lease WHERE outbox = '%s'::regclass",
                    table));
}

int64_t pending_in(struct world *w, const char *table)
{
    return number(w,
                  text("SELECT count(*) FROM %s WHERE NOT %s", table, checker_sent(w->db, table)));
}
