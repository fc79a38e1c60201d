#include "consumer/cells.h"
#include "consumer/change.h"
#include "support/test.h"

#include <jansson.h>
#include <time.h>

static const char *const VALUES[] = {"0",
                                     "-0",
                                     "12.50",
                                     "1e5",
                                     "-1.5E-3",
                                     "null",
                                     "true",
                                     "false",
                                     "\"\"",
                                     "\"a\"",
                                     "\"\\\\\"",
                                     "\"a\\\"\\n\"",
                                     "\"\\u00e9\"",
                                     "\"\\ud83d\\ude00\"",
                                     "01",
                                     "1.",
                                     ".5",
                                     "-",
                                     "1e",
                                     "+1",
                                     "nul",
                                     "truely",
                                     "\"\t\"",
                                     "\"\\x\"",
                                     "\"\\u0000\"",
                                     "\"\\ud83d\"",
                                     "\"0123456\n89\""};

TEST(a_state_goes_as_cells_only_if_a_json_parser_reads_the_same)
{
    struct buffer scratch = {0};
    for (size_t i = 0; i < COUNT_OF(VALUES) * COUNT_OF(VALUES); i++) {
        const char *object = text("{ \"a\":%s , \"b\" : %s}", VALUES[i / COUNT_OF(VALUES)],
                                  VALUES[i % COUNT_OF(VALUES)]);
        struct cell items[CELLS_MOST];
        struct cells cells = {object, items, cells_find(slice_of(object), items)};
        json_t *parsed = json_loads(object, 0, NULL);
        bool taken = cells.count == 2;
        for (size_t member = 0; taken && member < 2; member++) {
            char kind = CELL_NULL;
            struct slice cell;
            taken = cells_text(cells, member, &kind, &scratch, &cell);
            const json_t *value = json_object_get(parsed, member ? "b" : "a");
            if (taken && json_is_string(value))
                assert_true(kind == CELL_STRING && slice_is(cell, json_string_value(value)));
            else if (taken && value)
                assert_int_equal(kind, json_is_null(value) ? CELL_NULL : CELL_BARE);
        }
        require(taken == (parsed != NULL), "%s", object);
        json_decref(parsed);
    }
    buffer_free(&scratch);
}

TEST(a_column_of_cells_has_strings_or_other_values_but_not_both)
{
    const char *object = "{\"s\":\"1\",\"n\":1,\"z\":null,\"o\":[1],\"n\":2}";
    struct cell items[CELLS_MOST];
    struct cells cells = {object, items, cells_find(slice_of(object), items)};
    struct slice cell;
    char kind = CELL_NULL;
    for (size_t member = 1; member < cells.count; member++)
        assert_true(cells_text(cells, member, &kind, NULL, &cell));
    assert_int_equal(kind, CELL_NESTED);
    assert_false(cells_text(cells, 0, &kind, NULL, &cell));
    assert_true(cells_repeat_a_name(cells));
}

TEST(an_event_time_is_read_as_the_c_library_writes_it)
{
    uint64_t seed = 1;
    for (int i = 0; i < 5000; i++) {
        time_t seconds = 1 + (time_t)draw(&seed, 253402300799);
        char written[40];
        strftime(written, sizeof written, "%Y-%m-%dT%H:%M:%S.25Z",
                 gmtime_r(&seconds, &(struct tm){0}));
        struct mark mark;
        assert_true(change_read_mark(&mark, slice_of("7"), slice_of(written)));
        assert_int_equal(mark.time, seconds * 1000000 + 250000);
    }
}
