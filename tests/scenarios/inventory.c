/* Everything in pgcrier's schemas, and what each role may do with it. Whoever adds an object or a
 * grant has to add its line to inventory.txt, and so to think about who can use it. */
#include "scenarios/roles.h"

#define ACTUAL BINARY_DIR "/inventory.txt"

static const char SETTINGS[] =
    "topic: '@T'\noutboxes: [{table: outbox, layout: events}, {table: orders_outbox, entity: "
    "{capture: orders}}]\n"
    "inboxes: [{table: inbox, topics: [stored]}]\nmirrors: [{table: copy, topic: stored_orders}]";

static const char *take_inventory(struct world *w)
{
    return text("%s\n", sql(w, file_read(SOURCE_DIR "/tests/scenarios/inventory.sql")));
}

static void make_other_roles(struct world *w)
{
    make_role(w, "application", "application");
    make_role(w, "worker", "worker");
    make_role(w, "operator", "operator");
    sql(w, "CREATE ROLE stranger");
}

SCENARIO(every_object_and_grant_in_our_schemas_is_listed)
{
    configure(w, SETTINGS);
    sql(w, "CREATE TABLE orders (id int PRIMARY KEY)");
    command(w, 0, "migrate");
    make_sidecar_role(w, "sidecar");
    make_other_roles(w);
    const char *actual = take_inventory(w);
    file_write(ACTUAL, actual);
    require(strcmp(actual, file_read(SOURCE_DIR "/tests/scenarios/inventory.txt")) == 0,
            "review the difference between tests/scenarios/inventory.txt and " ACTUAL);
    /* Whatever the list says, borrowed rights need a fixed search path. Only a sidecar or an
     * operator can call for them, and only for snapshots of what the migration has chosen. */
    assert_false(holds(w,
                       "EXISTS (SELECT FROM pg_proc WHERE prosecdef AND 'search_path=pg_catalog, "
                       "pg_temp' <> ALL (coalesce(proconfig, '{}')))"));
    assert_string_equal(
        sql(w, "SELECT string_agg(format('%s: %s', role, proname), ', ' ORDER BY proname) FROM "
               "pg_proc, "
               "unnest('{sidecar, application, worker, operator, stranger}'::text[]) role WHERE "
               "prosecdef AND "
               "has_schema_privilege(role, pronamespace, 'USAGE') AND "
               "has_function_privilege(role, oid, 'EXECUTE')"),
        "sidecar: snapshot_initial, operator: snapshot_next, operator: snapshot_plan");
}

SCENARIO(an_upgrade_leaves_the_same_objects_and_the_old_grants_suffice)
{
    postgres_tool(&w->postgres, "psql",
                  "-v ON_ERROR_STOP=1 -f " SOURCE_DIR "/tests/scenarios/stored/version_5.sql");
    /* As releases up to 0.2.0 printed them. */
    sql(w, "CREATE ROLE sidecar LOGIN; GRANT USAGE ON SCHEMA pgcrier, public TO sidecar; SET "
           "search_path = pgcrier, public;"
           "GRANT SELECT ON version, capture TO sidecar; GRANT SELECT, UPDATE ON outbox, lease, "
           "feed TO sidecar;"
           "GRANT SELECT, INSERT, UPDATE ON incarnation, inbox, inbox_offsets, copy_offsets, "
           "copy_deleted TO sidecar;"
           "GRANT SELECT, INSERT, DELETE ON discarded TO sidecar; GRANT SELECT, INSERT, UPDATE, "
           "DELETE ON "
           "sidecar, claim, failure, schedule, public.outbox, orders_outbox, copy TO sidecar;"
           "GRANT SELECT, USAGE ON ALL SEQUENCES IN SCHEMA public TO sidecar; ALTER TABLE copy "
           "OWNER TO sidecar;"
           "RESET search_path");
    configure(w, SETTINGS);
    command(w, 0, "migrate");
    struct process *check = start(w, text("check %s", as_role(w, "sidecar")));
    process_wait(check);
    assert_has(output_of(check), "the role may use schema pgcrier");
    assert_lacks(output_of(check), "--grants");

    make_other_roles(w);
    const char *upgraded = take_inventory(w);
    const char *listed = file_read(SOURCE_DIR "/tests/scenarios/inventory.txt");
    for (const char *line = upgraded; *line; line = strchr(line, '\n') + 1)
        if (strncmp(line, "function", strlen("function")) == 0)
            assert_has(listed, text("%.*s\n", (int)strcspn(line, "\n"), line));
    assert_int_equal(count_of(upgraded, "\n"), count_of(listed, "\n"));
}
