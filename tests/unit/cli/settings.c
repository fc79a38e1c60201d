#include "cli/settings/options.h"
#include "cli/settings/values.h"
#include "support/system.h"
#include "support/test.h"
#include "unit/fixture.h"

/* Returns the problems, a line each. */
static const char *load(struct settings *settings, const char *yaml, const char *flags,
                        char **environment)
{
    const char *folder = folder_temporary();
    struct list problems = {0};
    const char *all = "";
    file_write(text("%s/p.yaml", folder), yaml);
    fixture_load(settings, text("-c %s/p.yaml%s", folder, flags), environment, &problems);
    for (size_t i = 0; i < problems.count; i++)
        all = text("%s%s\n", all, replace_all(problems.items[i], text("%s/", folder), ""));
    list_free(&problems);
    folder_remove(folder);
    return all;
}

TEST(flags_beat_the_environment_which_beats_the_file)
{
    struct settings settings;
    char *environment[] = {(char *)"PGCRIER_LEASE=4s", (char *)"PGCRIER_RETENTION=4s",
                           (char *)"PGCRIER_PORT=tcp://x", NULL};
    assert_string_equal(load(&settings,
                             "lease: 2s\nretention: 2s\npoll_interval: 2s\noutboxes: [a, {table: "
                             "b, poll_interval: 3s}]",
                             " --lease 5s", environment),
                        "");
    const struct outbox_settings *outboxes = settings.declared.outboxes;
    assert_int_equal(outboxes[1].lease_ms, 5000);
    assert_int_equal(outboxes[1].retention_ms, 4000);
    assert_int_equal(outboxes[1].poll_interval_ms, 3000);
    assert_int_equal(outboxes[0].poll_interval_ms, 2000);
    settings_free(&settings);
}

TEST(a_flag_beats_the_file_under_either_name_of_the_mask_key)
{
    static const char *const CASES[][3] = {
        {"entity: {mask_key_file: file}", " --mask-key-file flag", "flag"},
        {"mask_key_file: file", " --entity-mask-key-file flag", "flag"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct settings settings;
        const char *yaml = text("outboxes: [{table: t, %s}]", CASES[i][0]);
        assert_string_equal(load(&settings, yaml, CASES[i][1], NULL), "");
        assert_string_equal(settings.declared.outboxes->entity.mask_key_file, CASES[i][2]);
        settings_free(&settings);
    }
}

TEST(output_that_cannot_be_written_is_a_failure)
{
    const char *folder = folder_temporary();
    /* The script is so long that it bypasses the stream's buffer. */
    struct process process =
        process_start(AS_ME, text("%s/full", folder),
                      "sh -c '" BINARY_DIR "/pgcrier migrate --grants app --table "
                      "`seq -s , -f t%g 500` >/dev/full'");
    assert_int_equal(process_wait(&process), 1);
    assert_has(file_read(process.log), "standard output");
    folder_remove(folder);
}

TEST(every_mistake_is_told_at_once_with_its_place)
{
    struct settings settings;
    const char *problems = load(&settings,
                                "pol_interval: 1s\nlease: 5\nkafka: {acks: 0}\noutboxes:\n  - "
                                "table: a_outbox\n    fromat: json\n  - x.a\n"
                                "inboxes:\n  - {table: i, columns: {nope: x}}\n",
                                " --brokres k", (char *[]){(char *)"PGCRIER_TABEL=x", NULL});
    static const char *const EXPECTED[] = {
        "p.yaml:1: unknown setting pol_interval; did you mean poll_interval?",
        "p.yaml:2: lease: \"5\" is not a duration",
        "p.yaml:3: kafka: acks=0 is refused",
        "p.yaml:6: unknown setting fromat; did you mean format?",
        "p.yaml:7: x.a: its default topic",
        "an inbox has no column nope",
        "an inbox needs topics",
        "did you mean --brokers?",
        "did you mean PGCRIER_TABLE?"};
    for (size_t i = 0; i < COUNT_OF(EXPECTED); i++)
        assert_has(problems, EXPECTED[i]);
    settings_free(&settings);
}

TEST(the_sample_means_the_same_as_people_save_it)
{
    const char *sample = file_read(SOURCE_DIR "/deploy/pgcrier.yaml");
    const char *const saved[] = {
        sample, text("\xef\xbb\xbf%s", replace_all(sample, "\n", "\r\n")),
        replace_all(replace_all(replace_all(sample, "true", "Yes"), ": 7d", ": 1 Week"),
                    "retention:", "Retention:")};
    for (size_t i = 0; i < COUNT_OF(saved); i++) {
        struct settings settings;
        assert_string_equal(load(&settings, saved[i], "", NULL), "");
        assert_true(settings.auto_migrate);
        assert_int_equal(settings.declared.outboxes->retention_ms, 604800000);
        assert_string_equal(settings.declared.outboxes->topic, "orders");
        assert_string_equal(pairs_get(&settings.declared.outboxes->entity.state, "total"),
                            "numeric(12,2)");
        settings_free(&settings);
    }
}

TEST(a_syntax_error_names_the_causes_that_are_hard_to_see)
{
    static const char *const CASES[][2] = {
        {"table: t\nkafka:\n\tclient.id: x\n", "not with tabs"},
        {"```yaml\ntable: t\n```\n", "remove the ```"},
        {"table:\xc2\xa0t\nlease: 2s\n", "the line above has a no-break space"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct settings settings;
        assert_has(load(&settings, CASES[i][0], "", NULL), CASES[i][1]);
        settings_free(&settings);
    }
}

TEST(amounts_take_units_and_refuse_guesses)
{
    double amount;
    assert_true(value_duration("1h 30 min", &amount) && amount == 5400000);
    assert_true(value_size("1.5MiB", &amount) && amount == 1572864);
    static const char *const BAD[] = {"",       "5", "-1s",      "1,5s", "1e3s",
                                      "1.2.3s", "s", "5 months", "1M"};
    for (size_t i = 0; i < COUNT_OF(BAD); i++)
        assert_false(value_duration(BAD[i], &amount));
}

TEST(the_reference_page_is_what_the_option_table_gives)
{
    const char *folder = folder_temporary();
    const char *made =
        process_run(AS_ME, text("%s/help", folder), BINARY_DIR "/pgcrier help markdown");
    folder_remove(folder);
    for (size_t i = 0; i < OPTION_COUNT_ALL; i++)
        if (OPTIONS[i].scope != SCOPE_COMMAND)
            assert_has(made, text("`%s`", OPTIONS[i].name));
    require(strcmp(made, file_read(SOURCE_DIR "/docs/reference.md")) == 0,
            "run: build/pgcrier help markdown >docs/reference.md");
}

/* `line` has %d where its number goes. */
static const char *repeat(const char *line, int times)
{
    struct buffer all = {0};
    const char *at = strstr(line, "%d");
    for (int i = 0; i < times; i++)
        buffer_format(&all, "%.*s%d%s", (int)(at - line), line, i, at + 2);
    return keep(buffer_take(&all));
}

TEST(settings_beyond_a_limit_are_refused_and_those_within_it_are_read)
{
    const char *headers = text("{%s}", repeat("h%d: c, ", 2000));
    const char *const cases[][2] = {
        {text("table: t\nkafka:\n%s", repeat(" k%d: 1\n", 60000)),
         "more than 2000 names in one map"},
        {repeat("k%d: 1\n", 60000), "more than 2000 names in one map"},
        {text("outboxes: [%s]", repeat("t%d,", 10001)), "more than 10000 tables"},
        {text("table: [%s]", repeat("t%d,", 10001)), "more than 10000 entries"},
        {text("table: [%s]", repeat("&a%d t,", 60000)), "more than 1000 aliases or anchors"},
        {text("%s---\ntable: t", repeat("%TAG !t%d! x\n", 50000)), "more than 1000 directives"},
        {text("headers: %s\noutboxes: [%s]", headers, repeat("t%d,", 101)),
         "more than 200000 values"},
        {text("headers: &h %s\noutboxes: [%s]", headers, repeat("{table: t%d, headers: *h},", 101)),
         "more than 200000"},
    };
    struct settings settings;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_has(load(&settings, cases[i][0], "", NULL), cases[i][1]);
        settings_free(&settings);
    }
    assert_string_equal(
        load(&settings,
             text("lease: 3s\noutboxes:\n%s", repeat("- {table: t%d, key: k, wake: poll}\n", 3000)),
             "", NULL),
        "");
    assert_int_equal(settings.declared.outbox_count, 3000);
    assert_int_equal(settings.declared.outboxes[2999].wake, WAKE_POLL);
    assert_int_equal(settings.declared.outboxes[2999].lease_ms, 3000);
    settings_free(&settings);
}

TEST(a_name_that_is_far_from_all_gets_no_suggestion)
{
    struct settings settings;
    assert_lacks(load(&settings, "table: t", " --leisurely x", NULL), "did you mean");
    settings_free(&settings);
}
