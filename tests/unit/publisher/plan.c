#include "publisher/policy/pace.h"
#include "publisher/policy/sizer.h"
#include "support/test.h"

static void ring(struct ringing *ringing, struct pace *pace, uint64_t now)
{
    pace_rung(pace, ringing_heard(ringing, now), now);
}

TEST(the_doorbell_is_disarmed_under_load_and_wanted_again_when_it_ends)
{
    struct ringing ringing = {.outboxes = 1, .commit_us = 1000};
    struct pace pace = {.ringing = &ringing,
                        .rota = &(struct rota){.groups = 1},
                        .poll_ms = 5000,
                        .quick_poll_ms = 100};
    for (uint64_t now = 0; now < 10000; now += 10)
        ring(&ringing, &pace, now);
    assert_true(pace_wants_bell(&pace));
    for (uint64_t now = 10000; now < 10100; now++)
        ring(&ringing, &pace, now);
    assert_false(pace_wants_bell(&pace));
    assert_int_equal(pace_next_read(&pace, PACE_DISARMED), 0);
    for (int i = 0; i < 50; i++) {
        pace_read_began(&pace, 20000);
        pace_read_ended(&pace, 0, false, 200);
    }
    assert_true(pace_wants_bell(&pace));
    assert_int_equal(pace_next_read(&pace, PACE_DISARMED), 20020);
    assert_int_equal(pace_next_read(&pace, PACE_NO_BELL), 20100);
    assert_int_equal(pace_next_read(&pace, PACE_ARMED), 25000);
    pace_armed(&pace, true);
    assert_int_equal(pace_next_read(&pace, PACE_ARMED), 0);
}

TEST(outboxes_look_in_groups_and_never_later_than_their_period)
{
    enum { OUTBOXES = 300, PERIOD = 5000, BEGAN = 777 };
    static bool is_used[PERIOD];
    size_t instants = 0;
    for (size_t i = 0; i < OUTBOXES; i++) {
        struct rota rota = rota_for(i, OUTBOXES, BEGAN);
        uint64_t last = BEGAN + i * 37;
        uint64_t next = rota_next(&rota, last, PERIOD);
        assert_in_range(next, last + 1, last + PERIOD);
        assert_int_equal(rota_next(&rota, next, PERIOD), next + PERIOD);
        assert_int_equal(rota_next(&rota, next + 3, PERIOD), next + PERIOD);
        instants += !is_used[next % PERIOD];
        is_used[next % PERIOD] = true;
    }
    assert_int_equal(instants, OUTBOXES / ROTA_GROUP_SIZE);
}

/* Each read finds one row. */
static void read_rows(struct pace *pace, uint64_t *now, int reads, uint64_t every_ms,
                      uint64_t took_us)
{
    for (int i = 0; i < reads; i++) {
        pace_read_began(pace, *now += every_ms);
        pace_read_ended(pace, 1, false, took_us);
    }
}

TEST(the_doorbell_is_disarmed_before_its_lock_limits_the_writers_however_long_a_commit_takes)
{
    for (uint64_t commit_ms = 1; commit_ms <= 200; commit_ms++) {
        struct ringing ringing = {.outboxes = 1};
        struct pace pace = {.ringing = &ringing};
        ringing_committed(&ringing, commit_ms * 1000);
        uint64_t now = 0;
        for (int i = 0; i < 200; i++)
            ring(&ringing, &pace, now += 4 * commit_ms);
        assert_true(pace_wants_bell(&pace));
        for (int i = 0; i < 50 && pace_wants_bell(&pace); i++)
            ring(&ringing, &pace, now += commit_ms);
        assert_false(pace_wants_bell(&pace));
        read_rows(&pace, &now, 200, commit_ms, 200);
        assert_false(pace_wants_bell(&pace));
        read_rows(&pace, &now, 40, 5 * commit_ms, 200);
        assert_true(pace_wants_bell(&pace));
    }
}

/* Each millisecond brings a commit for one of them, and each reads every ten. */
TEST(many_outboxes_that_are_each_calm_do_not_fill_the_lock_together)
{
    enum { OUTBOXES = 200, COMMIT_MS = 5, SPAN_MS = 60000 };
    struct ringing ringing = {.outboxes = OUTBOXES, .commit_us = COMMIT_MS * UINT64_C(1000)};
    static struct pace paces[OUTBOXES];
    uint64_t rings = 0;
    for (size_t i = 0; i < OUTBOXES; i++)
        paces[i] = (struct pace){.ringing = &ringing};
    for (uint64_t now = 0; now < SPAN_MS; now++) {
        struct pace *pace = &paces[now % OUTBOXES];
        if (pace_wants_bell(pace)) {
            ring(&ringing, pace, now);
            rings++;
        }
        for (size_t i = now % 10; i < OUTBOXES; i += 10) {
            pace_read_began(&paces[i], now);
            pace_read_ended(&paces[i], i / 10 == now % OUTBOXES / 10, false, 200);
        }
    }
    assert_in_range(rings, OUTBOXES, 2 * OUTBOXES);
}

TEST(reads_rest_while_the_server_is_busy_and_not_because_it_is_far_away)
{
    struct pace pace = {.ringing = &(struct ringing){0}, .poll_ms = 5000};
    uint64_t now = 0;
    read_rows(&pace, &now, 100, 1, 3000);
    assert_int_equal(pace_next_read(&pace, PACE_DISARMED), now + 1);
    read_rows(&pace, &now, 1, 1, 500000);
    assert_in_range(pace_next_read(&pace, PACE_DISARMED), now + 1, now + 2);
    read_rows(&pace, &now, 1, 1, 3000);
    read_rows(&pace, &now, 40, 1, 6000);
    assert_in_range(pace_next_read(&pace, PACE_DISARMED), now + 10, now + 20);
    read_rows(&pace, &now, 60, 1, 3000);
    assert_int_equal(pace_next_read(&pace, PACE_DISARMED), now + 1);
}

TEST(a_backlog_waits_its_turn_unless_the_window_is_stuck)
{
    struct sizer sizer;
    struct window window = {.size = 5000000};
    sizer_init(&sizer, 4096);
    struct read_size size = sizer_next(&sizer, &window, 0, true, 1000);
    assert_int_equal(size.bytes, 1000000);
    window.used = window.size;
    assert_int_equal(sizer_next(&sizer, &window, 0, true, 1000).bytes, 65536);
    assert_true(sizer_read(&sizer, size, size.rows, 100, 10));
    assert_true(sizer_next(&sizer, &window, 0, true, 1000).in_line);
    assert_int_equal(sizer_next(&sizer, &window, 0, false, 1000 + SIZER_STUCK_MS).bytes, 65536);
    assert_true(sizer_next(&sizer, &window, 1, true, 9000).in_line);
}

TEST(an_even_read_is_bounded_and_is_made_again_if_it_holds_a_row_back)
{
    struct sizer sizer;
    struct window window = {.size = 5000000};
    struct read_size size = {0};
    sizer_init(&sizer, 4096);
    for (int i = 0; i < 6; i++) {
        size = sizer_next(&sizer, &window, 0, true, 0);
        assert_true(sizer_read(&sizer, size, size.rows, size.rows * 300, 400));
    }
    assert_in_range(size.even_size * size.rows, size.bytes, 2 * size.bytes);
    assert_false(sizer_read(&sizer, size, size.rows, 0, size.even_size + 1));
    assert_int_equal(sizer_next(&sizer, &window, 0, true, 0).even_size, 0);
}

TEST(a_lone_backlog_is_read_in_larger_batches_and_a_distant_one_in_the_largest)
{
    for (size_t row_size = 100; row_size < 200000; row_size *= 3) {
        enum { CROWDED, NEAR, FAR, CASES };
        size_t rows[CASES];
        for (int which = 0; which < CASES; which++) {
            struct sizer sizer;
            struct window window = {.size = 12 << 20};
            struct read_size size = {0};
            sizer_init(&sizer, 100000);
            sizer.may_widen = which != CROWDED;
            for (uint64_t i = 0; i < 10; i++) {
                size = sizer_next(&sizer, &window, 0, true, 0);
                sizer_timed(&sizer, which == FAR ? 20000 : 500 + 20000 * i);
                sizer_read(&sizer, size, size.rows, size.rows * row_size, row_size);
            }
            rows[which] = size.rows;
            assert_in_range(sizer_cost(size.rows, size.rows * row_size), 1, window.size * 2 / 3);
        }
        assert_true(rows[NEAR] > rows[CROWDED] * 3 / 2);
        assert_true(rows[FAR] >= rows[NEAR] + (row_size < 1000));
    }
}

TEST(suspect_rows_go_one_at_a_time_until_they_have_passed)
{
    struct sizer sizer;
    struct window window = {.size = 5000000};
    sizer_init(&sizer, 4096);
    sizer_suspect(&sizer, 3, 10);
    sizer_passed(&sizer, 9, false);
    assert_int_equal(sizer_next(&sizer, &window, 0, true, 0).rows, 1);
    assert_int_equal(sizer_next(&sizer, &window, 1, true, 0).rows, 0);
    sizer_passed(&sizer, 10, false);
    assert_true(sizer_next(&sizer, &window, 1, true, 0).rows > 1);
}
