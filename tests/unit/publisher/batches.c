/* Encoding several rows together gives what encoding each alone does. */
#include "support/test.h"
#include "unit/fixture.h"

#define ROWS 40

struct event {
    const char *topic;
    struct slice payload;
    const char *headers;
};

static void put(struct fixture *fixture, int row, int column, struct slice value)
{
    assert_true(PQsetvalue(fixture->rows, row, column, (char *)value.data,
                           value.data ? (int)value.size : -1));
}

static void put_event(struct fixture *fixture, int row, struct event event)
{
    const int *columns = fixture->mapping.columns;
    put(fixture, row, COLUMN_ID, slice_of("*"));
    put(fixture, row, COLUMN_EVENT_ID, slice_of("0123456789abcdef"));
    put(fixture, row, columns[ROLE_TOPIC], slice_of(event.topic));
    put(fixture, row, columns[ROLE_PAYLOAD], event.payload);
    put(fixture, row, columns[ROLE_HEADERS], slice_of(event.headers));
}

static struct event draw_event(uint64_t *seed, size_t most_bytes)
{
    static const char *const TOPICS[] = {"a", "a", "a", "ab", "b", "no topic", "", NULL};
    static char bytes[9000];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)(i % 251);
    struct slice payload = {bytes + draw(seed, 1000), draw(seed, 5) ? draw(seed, most_bytes) : 0};
    return (struct event){TOPICS[draw(seed, COUNT_OF(TOPICS))],
                          draw(seed, 8) ? payload : (struct slice){0},
                          draw(seed, 6) ? "{\"h\": 1}" : "[]"};
}

static void assert_same(struct slice a, struct slice b)
{
    assert_int_equal(a.data == NULL, b.data == NULL);
    assert_int_equal(a.size, b.size);
    assert_true(a.size == 0 || (a.data && b.data && memcmp(a.data, b.data, a.size) == 0));
}

TEST(rows_share_their_topics_and_lend_large_payloads_without_a_change)
{
    for (uint64_t round = 0; round < 20; round++) {
        uint64_t seed = round;
        bool large = round % 2;
        struct event events[ROWS];
        struct fixture all, one;
        fixture_open(&all, "--table outbox --layout events --topic t");
        fixture_open(&one, "--table outbox --layout events --topic t");
        for (int i = 0; i < ROWS; i++)
            put_event(&all, i, events[i] = draw_event(&seed, large ? 8000 : 100));
        struct encoded together, alone;
        encoder_run_borrowing(&all.encoder, all.rows, &together);
        assert_int_equal(together.borrows, large);
        for (int i = 0; i < ROWS; i++) {
            put_event(&one, 0, events[i]);
            encoder_run(&one.encoder, one.rows, &alone);
            assert_same(slice_of(together.records[i].topic), slice_of(alone.records->topic));
            assert_same(together.records[i].value, alone.records->value);
            assert_same(together.records[i].headers, alone.records->headers);
            encoded_free(&alone);
        }
        encoded_free(&together);
        fixture_close(&all);
        fixture_close(&one);
    }
}
