/* The manual's lists of functions, metrics and columns have exactly what exists. */
#include "scenarios/world.h"

#include "support/manual.h"

#include <glob.h>

/* Each public function as docs/sql.md introduces it, on a line of its own. */
static const char FUNCTIONS[] =
    "SELECT string_agg(replace(translate(format(E'- `%s(%s)` returns `%s`.\\n', proname,"
    "    regexp_replace(replace(pg_get_function_arguments(oid), ' DEFAULT ', ' = '), '::[^,]*', "
    "'', 'g'),"
    "    coalesce((SELECT string_agg(name, ', ') FROM unnest(proargnames, proargmodes) a(name, "
    "mode)"
    "              WHERE mode = 't'), pg_get_function_result(oid))), '\"', ''),"
    "    'timestamp with time zone', 'timestamptz'), '') FROM pg_proc "
    "WHERE pronamespace = 'pgcrier'::regnamespace AND obj_description(oid, 'pg_proc') IS NOT NULL";

/* `page` must have each of the lines, and no further entry that starts as they do. */
static void require_listed(const char *page, const char *lines, const char *start)
{
    const char *unwrapped = manual_unwrap(page);
    const char *missing = "";
    for (const char *line = lines; *line; line = strchr(line, '\n') + 1) {
        const char *entry = text("%.*s", (int)strcspn(line, "\n"), line);
        if (!strstr(unwrapped, entry))
            missing = text("%s%s\n", missing, entry);
    }
    require(!*missing, "the page lacks:\n%s", missing);
    require(count_of(page, text("\n%s", start)) == count_of(lines, "\n"),
            "the page lists more than:\n%s", lines);
}

static void require_only_public_calls(const char *path, const char *functions)
{
    for (const char *at = file_read(path); (at = strstr(at, "pgcrier.")); at++) {
        const char *name = at + strlen("pgcrier.");
        int length = (int)strspn(name, "abcdefghijklmnopqrstuvwxyz_");
        require(name[length] != '(' || strstr(functions, text("`%.*s(", length, name)),
                "%s calls pgcrier.%.*s(), which is not public", path, length, name);
    }
}

SCENARIO(the_manual_lists_exactly_the_public_functions_and_uses_no_others)
{
    command(w, 0, "migrate --table outbox");
    const char *functions = sql(w, FUNCTIONS);
    require_listed(manual_read("docs/sql.md").prose, functions, "- `");
    /* Two pages are about how pgcrier works inside. */
    glob_t pages;
    assert_int_equal(glob(SOURCE_DIR "/{README,docs/*}.md", GLOB_BRACE, NULL, &pages), 0);
    for (size_t i = 0; i < pages.gl_pathc; i++)
        if (!strstr(pages.gl_pathv[i], "/architecture.md") &&
            !strstr(pages.gl_pathv[i], "/security.md"))
            require_only_public_calls(pages.gl_pathv[i], functions);
    globfree(&pages);
}

SCENARIO(the_manual_lists_exactly_the_metrics)
{
    int port = port_take();
    configure(w, "outboxes: [{table: outbox}]\ninboxes: [{table: inbox, topics: ['@T']}]");
    start(w, text("run --http 127.0.0.1:%d", port));
    await(http_get(port, "/metrics").status == 200);
    const char *rows = "";
    for (const char *at = http_get(port, "/metrics").body; (at = strstr(at, "# TYPE ")); at++) {
        char name[64];
        char type[16];
        assert_int_equal(sscanf(at, "# TYPE %63s %15s", name, type), 2);
        rows = text("%s| `%s` | %s |\n", rows, name, type);
    }
    require_listed(manual_read("docs/metrics.md").prose, rows, "| `pgcrier_");
}

/* Columns of pgcrier's own are described together. */
static const char *columns_of(struct world *w, const char *table)
{
    return sql(w, text("SELECT string_agg(format(E'| `%%s` | %%s |\\n', attname, replace(replace("
                       "format_type(atttypid, atttypmod), 'timestamp with time zone', "
                       "'timestamptz'), 'character varying', 'varchar')), '') FROM pg_attribute "
                       "WHERE attrelid = '%s'::regclass AND attnum > 0 AND attname !~ '^pgcrier_'",
                       table));
}

SCENARIO(the_manual_lists_exactly_the_columns_of_each_layout)
{
    sql(w, "CREATE TABLE orders (id int PRIMARY KEY)");
    configure(w, "progress: column\noutboxes: [{table: events, layout: events}, {table: entity, "
                 "entity: {capture: orders, old_state: true}}]\n"
                 "inboxes: [{table: inbox, topics: ['@T']}]");
    command(w, 0, "migrate");
    struct page layouts = manual_read("docs/layouts.md");
    require_listed(manual_section(&layouts, "## `entity`"), columns_of(w, "entity"), "| `");
    require_listed(manual_section(&layouts, "## `events`"), columns_of(w, "events"), "| `");
    struct page inbox = manual_read("docs/inbox.md");
    require_listed(manual_section(&inbox, "## The table"), columns_of(w, "inbox"), "| `");
}

SCENARIO(the_manual_page_shows_the_file_and_completion_leaves_file_names_to_bash)
{
    assert_has(output_of(command(w, 0, "help man")), "\noutboxes:\n  - table: outbox\n");
    const char *script = text("%s/complete", w->folder);
    file_write(script, text("%s\noffer() { COMP_WORDS=(pgcrier \"$@\"); COMP_CWORD=$#; _pgcrier; "
                            "echo \"[${COMPREPLY[*]}]\"; }\n"
                            "offer run --config ''; offer run -c ''; offer run --conf; "
                            "offer run --sink st; complete -p pgcrier\n",
                            output_of(command(w, 0, "help bash"))));
    assert_string_equal(process_run(AS_ME, script, text("bash %s", script)),
                        "[]\n[]\n[--config]\n[stdout]\ncomplete -o default -F _pgcrier pgcrier\n");
}
