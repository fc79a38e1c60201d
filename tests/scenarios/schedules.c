/* Schedules, and their cron expressions. */
#include "scenarios/world.h"

#include <signal.h>

#define EXPRESSIONS 3000

SCENARIO(schedules_are_added_listed_fired_and_removed)
{
    stage_events(w, "", "poll_interval: 1h");
    start(w, "run");
    await_asleep(w);
    command(w, 0, "schedule add leap '0 12 29 2 *' --tenant acme --payload '{\"n\": 1}'");
    assert_has(output_of(command(w, 0, "schedule list --json")), "-02-29T12:00:00Z");
    assert_has(output_of(command(w, 0, "schedule list --tenant other")), "There is no schedule");
    static const char *const BAD[][2] = {{"'0 0 30 2 *'", "never fires"},
                                         {"'5-1 * * * *'", "must rise"},
                                         {"'*/0 * * * *'", "above 0"},
                                         {"'60 * * * *'", "the minute cannot be"},
                                         {"'* * * *'", "five fields"},
                                         {"'* * * * *' --payload {", "not valid JSON"},
                                         {"'* * * * *' --event '{\"nope\": 1}'", "does not fit"},
                                         {"--at soon", "takes a time"}};
    for (size_t i = 0; i < COUNT_OF(BAD); i++)
        assert_has(log_of(command(
                       w, 2, text("schedule add bad %s", replace_all(BAD[i][0], " {", " '{'")))),
                   BAD[i][1]);

    command(w, 0,
            text("schedule add once --key k --payload 7 --at '%s'", sql(w, "SELECT now() + '1s'")));
    await(holds(w, "SELECT @SENT AND created_at >= (headers ->> 'scheduled_for')::timestamptz "
                   "FROM outbox"));
    assert_string_equal(records(w, "@T").items->value.data, "7");
    command(w, 1, "schedule remove once");
    command(w, 1, "schedule remove leap");
    command(w, 0, "schedule remove leap --tenant acme");
    assert_int_equal(number(w, "SELECT count(*) FROM pgcrier.schedule"), 0);
}

SCENARIO(schedules_inboxes_and_mirrors_work_with_the_printed_grants_and_a_failed_firing_is_shown)
{
    create_topic(w, "@T", 1, "");
    configure(w, "outboxes: [{table: outbox, topic: '@T', entity: {state: {n: int}}}]\ninboxes: "
                 "[{table: inbox, topics: ['@T']}]\nmirrors: [{table: copy, topic: '@T'}]");
    command(w, 0, "migrate");
    sql(w, text("CREATE ROLE sidecar LOGIN; %s",
                output_of(command(w, 0, "migrate --grants sidecar"))));
    w->environment = text("%s PGCRIER_AUTO_MIGRATE=no PGCRIER_DATABASE_URL=%s?user=sidecar",
                          w->environment, w->postgres.url);
    command(w, 0, "check");
    command(w, 0, "schedule add once --at 2020-01-01T00:00Z --payload '{\"n\": 7}'");
    sql(w, "ALTER TABLE outbox ADD CONSTRAINT no CHECK (false)");
    start(w, "run");
    await(holds(w, "SELECT cause LIKE 'a schedule cannot fire%' FROM pgcrier.status()"));
    assert_has(output_of(command(w, 0, "schedule list")), "SQLSTATE 23514");
    sql(w, "ALTER TABLE outbox DROP CONSTRAINT no; UPDATE pgcrier.schedule SET try_at = now(); "
           "SELECT pgcrier.wake('outbox')");
    await(holds(
        w, "SELECT to_jsonb(copy) @> '{\"pgcrier_entity_id\": \"once\", \"n\": 7}' FROM copy"));
    await(holds(w, "SELECT payload ->> 'timestamp' LIKE '2020-01-01T%' FROM inbox"));
}

SCENARIO(many_schedules_of_different_shapes_fire_in_order_and_a_bad_one_fails_alone)
{
    stage_events(w, "", "");
    sql(w,
        "SELECT pgcrier.schedule_add(n::text, NULL, 'outbox', CASE WHEN n % 7 < 3 THEN "
        "json_build_object('payload', n) ELSE json_build_object('payload', n, 'topic', '@T') END, "
        "at => now() - (2000 - n) * interval '1s') FROM generate_series(1, 1200) n;"
        "ALTER TABLE outbox ADD CONSTRAINT no CHECK (key <> '1100')");
    start(w, "run");
    await(holds(w, "(SELECT count(*) FROM outbox WHERE @SENT) = 1199"));
    assert_string_equal(
        sql(w,
            "SELECT string_agg(name, ',') FROM pgcrier.schedule WHERE last_error LIKE '%23514%'"),
        "1100");
    assert_int_equal(number(w, "SELECT count(*) FROM pgcrier.schedule"), 1);
    assert_true(holds(w, "SELECT bool_and(payload::text = key AND headers ->> 'schedule' = key AND "
                         "(topic IS NULL) = (key::int % 7 < 3)) AND array_agg(key ORDER BY id) = "
                         "array_agg(key ORDER BY key::int) FROM outbox"));
}

SCENARIO(missed_ticks_fire_once_with_several_sidecars_and_a_crash)
{
    stage_events(w, "", "");
    sql(w, "SELECT pgcrier.schedule_add(i::text, '0 0 1 1 *', 'outbox', '{\"payload\": 1}') FROM "
           "generate_series(1, 3000) i;"
           "UPDATE pgcrier.schedule SET next_at = '2020-01-01Z', try_at = '2020-01-01Z'");
    for (int i = 0; i < 3; i++)
        start(w, "run");
    await(holds(w, "EXISTS (TABLE outbox)"));
    process_end(owner(w), SIGKILL);
    sql(w, "SELECT pgcrier.schedule_fire('outbox')");
    await(holds(w, "SELECT min(next_at) > now() FROM pgcrier.schedule"));
    assert_true(holds(w, "SELECT count(*) = 3000 AND count(DISTINCT key) = 3000 AND "
                         "bool_and((headers ->> 'scheduled_for')::timestamptz = date_trunc('year', "
                         "now(), 'UTC')) FROM outbox"));
    judge_delivered(w);
}

/* A step after a single number, and a full range in a day field, mean different things to different
 * crons. */
static const char *draw_field(uint64_t *seed, uint64_t low, uint64_t high)
{
    const char *field = "";
    for (uint64_t items = draw(seed, 3); items > 0; items--) {
        unsigned first = (unsigned)(low + draw(seed, high - low + 1));
        unsigned last = first + (unsigned)draw(seed, (high - first) / 2 + 1);
        unsigned step = 2 + (unsigned)draw(seed, 5);
        const char *const forms[] = {text("%u", first), text("%u-%u", first, last),
                                     text("%u-%u/%u", first, last, step), text("*/%u", step)};
        field = text("%s%s%s", field, *field ? "," : "",
                     forms[draw(seed, first == last         ? 1
                                      : *field || items > 1 ? 3
                                                            : 4)]);
    }
    return *field ? field : "*";
}

SCENARIO(next_firings_agree_with_croniter)
{
    command(w, 0, "migrate --table outbox");
    struct buffer cases = {0};
    uint64_t seed = 1;
    for (int i = 0; i < EXPRESSIONS; i++) {
        static const uint64_t RANGES[][2] = {{0, 59}, {0, 23}, {1, 29}, {1, 12}, {0, 7}};
        buffer_format(&cases, "%lu|", (unsigned long)(1700000000 + draw(&seed, 300000000)));
        for (size_t f = 0; f < COUNT_OF(RANGES); f++)
            buffer_format(&cases, "%s%c", draw_field(&seed, RANGES[f][0], RANGES[f][1]),
                          f < 4 ? ' ' : '\n');
    }
    const char *path = text("%s/cases", w->folder);
    file_write(path, keep(buffer_take(&cases)));
    const char *answers = process_run(
        AS_ME, path, text("/usr/bin/python3 " SOURCE_DIR "/tests/support/next_firing.py %s", path));
    assert_int_equal(count_of(answers, "\n"), EXPRESSIONS);
    assert_string_equal(
        sql(w,
            text("SELECT coalesce(string_agg(line, E'\\n'), '') FROM string_to_table(rtrim('%s', "
                 "E'\\n'), E'\\n') line, string_to_array(line, '|') f "
                 "WHERE pgcrier.cron_next(f[2], to_timestamp(f[1]::int8)) <> "
                 "to_timestamp(f[3]::int8)",
                 answers)),
        "");
    assert_true(holds(
        w, "pgcrier.cron_next('50/5 0 * JAN-feb Sat', '2027-01-02 00:50Z') = '2027-01-02 00:55Z'"));
}

SCENARIO(a_weekday_range_may_end_on_sunday_and_nicknames_are_known)
{
    static const char *const SAME[][2] = {
        {"0 0 * * SAT-SUN", "0 0 * * 0,6"}, {"0 0 * * 5-sun/2", "0 0 * * 0,5"},
        {"0 0 * * SUN-SUN", "0 0 * * 0"},   {"@hourly", "0 * * * *"},
        {" @Daily", "0 0 * * *"},           {"@midnight", "0 0 * * *"},
        {"@weekly", "0 0 * * 0"},           {"@monthly", "0 0 1 * *"},
        {"@yearly", "0 0 1 1 *"},           {"@annually", "0 0 1 1 *"}};
    stage_events(w, "", "");
    for (size_t i = 0; i < COUNT_OF(SAME); i++)
        require(holds(w, text("pgcrier.cron_parse('%s') = pgcrier.cron_parse('%s')", SAME[i][0],
                              SAME[i][1])),
                "%s is not %s", SAME[i][0], SAME[i][1]);
    command(w, 0, "schedule add nightly @daily");
    assert_has(log_of(command(w, 2, "schedule add start @reboot")), "or it is @hourly");
}

/* Each case starts within hours of a change of its zone's clocks, or days before one. */
SCENARIO(firings_across_changes_of_the_clocks_agree_with_cronsim)
{
    static const char *const ZONES[] = {"Europe/Berlin",    "America/New_York", "America/Santiago",
                                        "Australia/Sydney", "Africa/Cairo",     "America/St_Johns"};
    static const char *const EXPRESSIONS_NEAR[] = {
        "30 2 * * *",     "0 2 * * *",  "0 3 * * *",    "15,45 0-3 * * *", "0 0 * * *",
        "30 23 * * *",    "0 * * * *",  "*/20 * * * *", "*/25 1,2 * * *",  "30 */2 * * *",
        "30 1,2 * * sun", "59 1 * * *", "* * * * *"};
    command(w, 0, "migrate --table outbox");
    struct buffer cases = {0};
    uint64_t seed = 1;
    for (size_t zone = 0; zone < COUNT_OF(ZONES); zone++) {
        const char *changes = sql(
            w, text("SET TimeZone = '%s'; SELECT string_agg(extract(epoch FROM t)::int8::text, "
                    "' ') FROM generate_series(timestamptz '2024-01-01Z', '2025-01-01Z', '1h') t "
                    "WHERE extract(timezone FROM t) <> extract(timezone FROM t - interval '1h')",
                    ZONES[zone]));
        assert_int_equal(count_of(changes, " "), 1);
        for (const char *change = changes; change; change = strchr(change + 1, ' '))
            for (size_t i = 0; i < 3 * COUNT_OF(EXPRESSIONS_NEAR); i++)
                buffer_format(&cases, "%ld|%s|%s\n",
                              strtol(change, NULL, 10) + 3600 -
                                  (long)draw(&seed, i % 3 ? 3 * 3600 : 3 * 86400),
                              ZONES[zone], EXPRESSIONS_NEAR[i / 3]);
    }
    const char *path = text("%s/cases", w->folder);
    size_t count = count_of(buffer_text(&cases), "\n");
    file_write(path, keep(buffer_take(&cases)));
    const char *answers = process_run(
        AS_ME, path,
        text("/usr/bin/python3 " SOURCE_DIR "/tests/support/firings_in_zone.py %s", path));
    assert_int_equal(count_of(answers, "\n"), count);
    /* Each firing follows the one before, and is the latest until the next. */
    assert_string_equal(
        sql(w,
            text("SELECT coalesce(string_agg(line, E'\\n'), '') FROM string_to_table(rtrim('%s', "
                 "E'\\n'), E'\\n') line, string_to_array(line, '|') f, generate_series(4, 7) n, "
                 "to_timestamp(f[CASE n WHEN 4 THEN 1 ELSE n - 1 END]::int8) earlier, "
                 "to_timestamp(f[n]::int8) later "
                 "WHERE pgcrier.cron_next(f[3], earlier, false, f[2]) <> later OR n > 4 AND "
                 "pgcrier.cron_next(f[3], later - interval '1s', true, f[2]) <> earlier",
                 answers)),
        "");
}

SCENARIO(a_schedule_keeps_its_time_zone)
{
    static const char *const BAD[] = {"CET", "UTC+2", "+02:00", "Europe/Nowhere",
                                      "Europe/Berlin+2"};
    stage_events(w, "", "");
    for (size_t i = 0; i < COUNT_OF(BAD); i++)
        assert_has(log_of(command(w, 2, text("schedule add a @daily --timezone %s", BAD[i]))),
                   "is not a time zone");
    assert_has(log_of(command(w, 2, "schedule add a --at 2100-01-01 --timezone Asia/Tokyo")),
               "carries its own");
    command(w, 0, "schedule add a @daily --payload 1");
    command(w, 0, "schedule add a @daily --payload 1 --timezone asia/kathmandu");
    assert_has(output_of(command(w, 0, "schedule list --json")), "T18:15:00Z");
    sql(w, "UPDATE pgcrier.schedule SET next_at = '2020-01-01Z', try_at = '2020-01-01Z'");
    start(w, "run");
    await(holds(w, "SELECT headers ->> 'scheduled_for' LIKE '%T18:15:00Z' FROM outbox"));
    assert_true(
        holds(w, "SELECT next_at = fired_at + interval '24h' FROM pgcrier.schedule_list()"));
    /* These clocks change by half an hour. */
    assert_true(holds(w, "pgcrier.cron_next('15 2 * * *', '2024-10-05 12:00Z', timezone => "
                         "'Australia/Lord_Howe') = '2024-10-06 02:30+11'"));
}
