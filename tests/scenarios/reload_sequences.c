/* Many reloads in a row. TEST_SEED chooses other sequences. */
#include "scenarios/reloading.h"

#define TABLES 4
#define STEPS 20
#define PICK(seed, choices) (choices)[draw(seed, COUNT_OF(choices))]

static const char *const VARIANTS[] = {"delivery: at-least-once",
                                       "delivery: exactly-once",
                                       "wake: poll",
                                       "lease: 30s",
                                       "headers: {k: key}",
                                       "dead_letter_topic: '@T_dead'",
                                       "after_publish: scrub",
                                       "create_topics: true"};
/* Each is an entry of `outboxes` that must get the whole file refused. */
static const char *const FLAWS[] = {"{table: t0}, {table: t0}", "{table: x, lease: never}",
                                    "{table: x, key: '{absent}'}", "{table: unlogged}",
                                    "{table: ["};

/* Each table's own settings; NULL if it is not declared. */
struct choice {
    const char *tables[TABLES];
};

static const char *write_choice(const struct choice *choice, uint64_t first, const char *flaw)
{
    const char *entries = flaw ? text("%s, ", flaw) : "";
    for (uint64_t i = 0; i < TABLES; i++) {
        int t = (int)((first + i) % TABLES);
        if (choice->tables[t])
            entries =
                text("%s{table: t%d, topic: '@T_%d', %s}, ", entries, t, t, choice->tables[t]);
    }
    return text("layout: events\nshutdown_grace: 1m\noutboxes: [%s]", entries);
}

static struct choice vary(struct choice choice, uint64_t *seed)
{
    bool any = false;
    for (int t = 0; t < TABLES; t++) {
        uint64_t fate = draw(seed, 6);
        choice.tables[t] = fate == 0 ? NULL : fate <= 2 ? PICK(seed, VARIANTS) : choice.tables[t];
        any = any || choice.tables[t];
    }
    choice.tables[0] = any ? choice.tables[0] : VARIANTS[0];
    return choice;
}

/* Waits until it has published a row that is new, so that its takeover is behind it. */
static const char *await_tenure(struct world *w, int t)
{
    int64_t id = number(w, text("INSERT INTO t%d (payload) VALUES ('0') RETURNING id", t));
    await(holds(w, text("pgcrier.is_delivered('t%d', %ld)", t, (long)id)));
    return tenure_of(w, text("t%d", t));
}

/* Exactly the declared tables flow, and exactly the changed ones have a new tenure. */
static void check_step(struct world *w, const struct choice *before, const struct choice *now,
                       const char **tenures)
{
    for (int t = 0; t < TABLES; t++) {
        if (!now->tables[t]) {
            assert_false(is_owned(w, text("t%d", t)));
            continue;
        }
        const char *tenure = await_tenure(w, t);
        require((strcmp(tenure, tenures[t]) == 0) == (before->tables[t] == now->tables[t]),
                "t%d went from {%s} in %s to {%s} in %s", t,
                before->tables[t] ? before->tables[t] : "", tenures[t], now->tables[t], tenure);
        tenures[t] = tenure;
    }
}

SCENARIO(generated_sequences_of_reloads_lose_invent_reorder_and_repeat_nothing)
{
    const char *given = getenv("TEST_SEED");
    uint64_t seed = given ? strtoull(given, NULL, 10) : 1;
    const struct choice all = {{VARIANTS[0], VARIANTS[0], VARIANTS[0], VARIANTS[0]}};
    struct writers *writers[TABLES];
    const char *tenures[TABLES];
    configure(w, write_choice(&all, 0, NULL));
    command(w, 0, "migrate");
    sql(w, "CREATE UNLOGGED TABLE unlogged (LIKE t0 INCLUDING ALL)");
    for (int t = 0; t < TABLES; t++) {
        create_topic(w, text("@T_%d", t), 2, "");
        checker_watch(w->db, text("t%d", t), text("%s_%d", w->topic, t), false);
        writers[t] = writers_start((struct writing){
            w->postgres.url, 2, replace_all(WRITE_EVENTS("@"), "@", text("t%d", t)), .keys = 50,
            .most_rows = 10, .pause_ms = 20, .erratic = true, .seed = seed + (uint64_t)t});
    }
    struct process *sidecar = start(w, "run");
    for (int t = 0; t < TABLES; t++)
        tenures[t] = await_tenure(w, t);

    struct choice running = all;
    for (int step = 0; step < STEPS; step++) {
        struct choice next = vary(running, &seed);
        const char *flaw = draw(&seed, 4) == 0 ? PICK(&seed, FLAWS) : NULL;
        const char *yaml = write_choice(&next, draw(&seed, TABLES), flaw);
        if (flaw)
            reload_in_vain(w, sidecar, yaml, " error ");
        else
            reload_well(w, sidecar, yaml);
        check_step(w, &running, flaw ? &running : &next, tenures);
        running = flaw ? running : next;
    }
    reload_well(w, sidecar, write_choice(&all, 0, NULL));
    for (int t = 0; t < TABLES; t++) {
        assert_unharmed(writers_stop(writers[t]));
        await(pending_in(w, text("t%d", t)) == 0);
    }
    stop(sidecar);
    struct verdict verdict = judge(w);
    assert_int_equal(verdict.waiting + verdict.duplicates, 0);
}

/* Each reload changes another outbox, so each leaves one declaration of its settings in use. */
SCENARIO(memory_does_not_grow_with_the_number_of_reloads)
{
    enum { OUTBOXES = 10, WARM_UP = 2, ROUNDS = 3 * OUTBOXES };
    /* It makes each declaration large enough for a leak to show. */
    const char *defaults = text("layout: events\nsink: stdout\nwake: poll\ntopic: a\n"
                                "schema_registry.user: '%0*d'\n",
                                300000, 0);
    int attempts[OUTBOXES] = {0};
    struct process *sidecar = NULL;
    long before = 0;
    for (int round = 0; round <= WARM_UP + ROUNDS; round++) {
        attempts[round % OUTBOXES]++;
        struct buffer yaml = {0};
        buffer_format(&yaml, "%soutboxes:\n", defaults);
        for (int i = 0; i < OUTBOXES; i++)
            buffer_format(&yaml, "- {table: t%d, max_attempts: %d}\n", i, attempts[i] + 1);
        if (sidecar) {
            reload_well(w, sidecar, buffer_text(&yaml));
        } else {
            configure(w, buffer_text(&yaml));
            sidecar = start(w, "run");
            await(count_of(log_of(sidecar), "publishing") == OUTBOXES);
        }
        buffer_free(&yaml);
        before = round == WARM_UP ? process_memory(sidecar, "VmRSS") : before;
    }
    long growth = process_memory(sidecar, "VmRSS") - before;
    /* A sanitizer keeps freed memory, and finds leaks by itself. */
    require(growth < 6000 || SANITIZED, "it has grown by %ld kB", growth);
    stop(sidecar);
}

/* The payload is worked out in the sidecar's one session, and says what is prepared there. */
SCENARIO(a_reload_drops_the_prepared_statements_of_the_old_settings)
{
    const char *settings = "table: t\nlayout: custom\nsink: stdout\npool_size: 1\ncustom:\n"
                           "  payload: (SELECT count(*) > 0 FROM pg_prepared_statements WHERE "
                           "statement ~ 'alph[a]key')::text\n  key: ";
    sql(w, "CREATE TABLE t (id bigserial PRIMARY KEY); INSERT INTO t DEFAULT VALUES");
    configure(w, text("%s$$alphakey$$", settings));
    struct process *sidecar = start(w, "run");
    await(strstr(output_of(sidecar), "\"value\":\"true\""));
    reload_well(w, sidecar, text("%s$$second$$", settings));
    sql(w, "INSERT INTO t DEFAULT VALUES");
    await(strstr(output_of(sidecar), "second"));
    assert_has(output_of(sidecar), "\"value\":\"false\"");
    stop(sidecar);
}
