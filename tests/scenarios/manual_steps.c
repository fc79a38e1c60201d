/* Follows the README, the tutorial and the page on restoring, with the commands and the SQL that
 * stand in them. A block is taken by its language:
 *
 *   sh     is run by bash. It must succeed, unless the prose before it says "status 1". A `pgcrier
 * run` without --drain goes on until the prose says "Ctrl-C". sql    is run by psql in the database
 * shop. yaml   is saved as pgcrier.yaml. text   is the output of the block before it. A block that
 * only looks is repeated until it agrees. json   is the value of the only record on the topic
 * orders. */
#include "scenarios/world.h"

#include "support/manual.h"

/* What .ci/run does itself, and a test cannot do from within. */
static const char *const BUILDS[] = {"deploy/demo ", "tests/run ", "deploy/install-deps && cmake "};

struct reader {
    struct world *w;
    int port; /* It stands for 9464. */
    struct process *sidecar;
    const char *output;
    size_t checked;
};

static const char *script_of(const struct reader *reader, const struct block *block)
{
    if (strcmp(block->language, "sql") == 0)
        return text("psql -X -q -v ON_ERROR_STOP=1 shop <<'END'\n%sEND\n", block->body);
    struct buffer script = {0};
    for (const char *line = block->body; *line; line = strchr(line, '\n') + 1) {
        bool builds = false;
        for (size_t i = 0; i < COUNT_OF(BUILDS); i++)
            builds = builds || strncmp(line, BUILDS[i], strlen(BUILDS[i])) == 0;
        buffer_add(&script, line, builds ? 0 : strcspn(line, "\n") + 1);
    }
    const char *local = replace_all(keep(buffer_take(&script)), "build/pgcrier", "pgcrier");
    return replace_all(replace_all(local, "localhost:9092", reader->w->brokers), ":9464",
                       text(":%d", reader->port));
}

/* The reader's shell finds PostgreSQL by its variables, and has no setting of pgcrier's. */
static struct process start_shell(struct reader *reader, const char *name, const char *script)
{
    struct world *w = reader->w;
    const char *stem = text("%s/%s", w->folder, name);
    file_write(stem, text("cd '%s'\nPATH='%s:%s':$PATH\n%s", w->folder, BINARY_DIR,
                          setting("TEST_PG_BIN"), script));
    return process_start(AS_ME, stem,
                         text("PGHOST=127.0.0.1 PGPORT=%d PGUSER=postgres bash -e -o pipefail %s",
                              w->postgres.port, stem));
}

static bool only_looks(const struct block *block)
{
    return strncmp(block->body, "SELECT", strlen("SELECT")) == 0 ||
           strncmp(block->body, "pgcrier status", strlen("pgcrier status")) == 0;
}

/* With `may_fail`, an error counts as output. */
static void run(struct reader *reader, const struct block *block, bool may_fail)
{
    const char *script = script_of(reader, block);
    const char *sidecar = strstr(script, "pgcrier run ");
    if (sidecar && !strstr(sidecar, "--drain")) {
        reader->sidecar = &reader->w->processes[reader->w->process_count++];
        *reader->sidecar = start_shell(
            reader, "sidecar", text("%.*sexec %s", (int)(sidecar - script), script, sidecar));
        await(logged(reader->sidecar, "publishing") || !process_is_running(reader->sidecar));
        require(process_is_running(reader->sidecar), "%s%s", script, log_of(reader->sidecar));
        return;
    }
    struct process shell = start_shell(reader, "step", script);
    bool fine = process_wait(&shell) == (strstr(block->prose, "status 1") ? 1 : 0);
    require(fine || may_fail, "%sended with %d:\n%s%s", script, shell.status, output_of(&shell),
            log_of(&shell));
    reader->output = text("%s%s", output_of(&shell), fine ? "" : log_of(&shell));
}

static void run_and_check(struct reader *reader, const struct block *block, const char *shown)
{
    for (uint64_t began = timer_now();; uv_sleep(200)) {
        run(reader, block, only_looks(block));
        if (manual_matches(shown, reader->output))
            break;
        require(only_looks(block) && timer_now() - began < PATIENCE_MS,
                "%sprinted:\n%s\nbut the page shows:\n%s", block->body, reader->output, shown);
    }
    reader->checked++;
}

static void check_record(struct reader *reader, const char *shown)
{
    await(records(reader->w, "orders").count == 1);
    const char *value = records(reader->w, "orders").items->value.data;
    require(manual_matches(replace_all(shown, "\n ", ""), text("%s\n", value)),
            "the record is %s, but the page shows %s", value, shown);
    reader->checked++;
}

/* `shown` is its output, or NULL if the page shows none. */
static void follow_block(struct reader *reader, const struct block *block, const char *shown)
{
    if (reader->sidecar && strstr(block->prose, "Ctrl-C")) {
        assert_int_equal(process_end(reader->sidecar, SIGINT), 0);
        reader->sidecar = NULL;
    }
    bool runs = strcmp(block->language, "sh") == 0 || strcmp(block->language, "sql") == 0;
    if (runs && shown)
        run_and_check(reader, block, shown);
    else if (runs)
        run(reader, block, false);
    else if (strcmp(block->language, "yaml") == 0 && !shown)
        file_write(text("%s/pgcrier.yaml", reader->w->folder), script_of(reader, block));
    else if (strcmp(block->language, "json") == 0 && !shown)
        check_record(reader, block->body);
    else
        give_up("cannot follow this block:\n%s", block->body);
}

/* Returns how many outputs it has checked. */
static size_t follow(struct world *w, const char *path)
{
    struct page page = manual_read(path);
    struct reader reader = {.w = w, .port = port_take()};
    for (size_t i = 0; i < page.block_count; i++) {
        const struct block *block = &page.blocks[i];
        bool shows = i + 1 < page.block_count && strcmp(block[1].language, "text") == 0;
        follow_block(&reader, block, shows ? page.blocks[++i].body : NULL);
    }
    return reader.checked;
}

static void use_shop(struct world *w)
{
    const char *url = text("postgresql://postgres@127.0.0.1:%d/shop", w->postgres.port);
    PQfinish(w->db);
    w->db = db_connect(url);
    w->environment = text("%s PGCRIER_DATABASE_URL=%s", w->environment, url);
}

SCENARIO(the_readme_works_as_written_and_so_does_the_first_example_of_writing)
{
    sql(w, "CREATE DATABASE shop");
    assert_int_equal(follow(w, "README.md"), 1);
    use_shop(w);
    sql(w, "CREATE TABLE orders (id int, total numeric)");
    sql(w, manual_read("docs/events.md").blocks[0].body);
    await(records(w, "orders").count == 2);
}

SCENARIO(the_tutorial_works_as_written)
{
    assert_in_range(follow(w, "docs/tutorial.md"), 7, MAX_BLOCKS);
}

static int64_t last_sequence(struct world *w)
{
    struct received_list all = records(w, "@T");
    return all.items[all.count - 1].sequence;
}

/* The backup has a pending event, and lacks changes that have been published since. */
SCENARIO(restoring_a_backup_as_written_leaves_topic_and_mirror_equal_to_the_table)
{
    sql(w, "CREATE DATABASE shop");
    use_shop(w);
    create_topic(w, "@T", 3, "");
    sql(w, "CREATE TABLE orders (id int PRIMARY KEY, total int)");
    configure(w, text("database_url: postgresql:///shop\nbrokers: %s\n"
                      "outboxes: [{table: orders_outbox, topic: '@T', entity: {capture: orders}}]\n"
                      "mirrors: [{table: copy, topic: '@T'}]",
                      w->brokers));
    command(w, 0, "migrate");
    sql(w, "INSERT INTO orders VALUES (1, 1), (2, 2), (3, 3)");
    command(w, 0, "run --drain");
    sql(w, "UPDATE orders SET total = 10 WHERE id = 1");
    postgres_tool(&w->postgres, "pg_dump", text("-Fc -f %s/shop.dump shop", w->folder));
    sql(w, "UPDATE orders SET total = total + 100; DELETE FROM orders WHERE id = 2;"
           "INSERT INTO orders VALUES (4, 4)");
    command(w, 0, "run --drain");
    size_t sent = records(w, "@T").count;
    int64_t highest = last_sequence(w);
    world_reconnect(w);
    sql(w, "DROP DATABASE shop WITH (FORCE)");

    follow(w, "docs/restoring.md");
    use_shop(w);
    command(w, 0, "run --drain");
    command(w, 0, "run --drain");
    assert_string_equal(sql(w, "SELECT string_agg(id || '=' || total, ' ' ORDER BY id) FROM copy"),
                        "1=10 2=2 3=3");
    assert_lacks(output_of(command(w, 0, "status")), "gap");
    /* Only the row that was pending in the backup has a sequence that consumers have seen. */
    struct received_list all = records(w, "@T");
    size_t old = 0;
    for (size_t i = 0; i < all.count; i++)
        old += all.items[i].sequence <= highest;
    assert_int_equal(old, sent + 1);
    assert_in_range(all.count - old, 3, 4);

    /* The page has also made a clone, which sends nothing of its original's. */
    sent = all.count;
    sql(w, "INSERT INTO orders VALUES (5, 5)");
    const char *clone = text("postgresql://postgres@127.0.0.1:%d/staging", w->postgres.port);
    PGconn *staging = db_connect(clone);
    db_run(staging, "INSERT INTO orders VALUES (6, 6)");
    PQfinish(staging);
    create_topic(w, "@T-staging", 1, "");
    command(w, 0,
            text("run --drain --table orders_outbox --topic @T-staging --database-url %s", clone));
    assert_int_equal(records(w, "@T-staging").count, 1);
    assert_string_equal(records(w, "@T-staging").items->key.data, "6");
    assert_int_equal(records(w, "@T").count, sent);
}
