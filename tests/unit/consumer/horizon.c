#include "consumer/horizon.h"
#include "support/test.h"

#define HOUR INT64_C(3600000)

TEST(a_partition_that_is_always_a_little_behind_stays_within_its_horizon)
{
    struct horizon horizon = {0};
    horizon_start(&horizon, (struct currency){HOUR, HOUR});
    for (int64_t minute = 0; minute < 600; minute++) {
        int64_t now = HOUR + minute * 60000;
        horizon_surveyed(&horizon, minute, minute + 10, (struct currency){now, HOUR});
        assert_false(horizon_has_passed(&horizon, minute, now));
    }
    assert_true(horizon_has_passed(&horizon, 599, 12 * HOUR));
}

TEST(a_horizon_goes_by_the_shorter_retention_and_by_a_day_if_none_is_known)
{
    static const struct {
        int64_t then, now, lasts;
    } CASES[] = {{HOUR, 9 * HOUR, HOUR},
                 {TOMBSTONES_FOREVER, HOUR, HOUR},
                 {HOUR, TOMBSTONES_FOREVER, HOUR},
                 {99 * HOUR, TOMBSTONES_UNKNOWN, 99 * HOUR},
                 {TOMBSTONES_UNKNOWN, 99 * HOUR, 99 * HOUR},
                 {TOMBSTONES_UNKNOWN, TOMBSTONES_UNKNOWN, 24 * HOUR},
                 {1, 1, 60000}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct horizon horizon = {0};
        int64_t last = HOUR + CASES[i].lasts;
        horizon_start(&horizon, (struct currency){HOUR, CASES[i].then});
        horizon_surveyed(&horizon, 5, 8, (struct currency){last, CASES[i].now});
        assert_false(horizon_has_passed(&horizon, 5, last));
        assert_true(horizon_has_passed(&horizon, 7, last + 1));
        assert_false(horizon_has_passed(&horizon, 8, last + 1));
    }
}
