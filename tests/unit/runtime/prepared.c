#include "runtime/pg/prepared.h"
#include "support/test.h"

/* Uses each of the statements from `first` to `last` once, and returns how many are prepared. */
static int use(struct pg_prepared_set *set, int first, int last, uint64_t now)
{
    int prepared = 0;
    for (int i = first; i <= last; i++)
        prepared += pg_prepared_use(set, text("SELECT * FROM t%d", i), now) != NULL;
    return prepared;
}

TEST(a_few_statements_stay_prepared_and_further_ones_only_while_they_are_used_often)
{
    const uint64_t minute = 60000;
    struct pg_prepared_set set = {0};
    assert_int_equal(use(&set, 1, 100, 0), 100);
    for (uint64_t now = 0; now < 60 * minute; now += minute)
        assert_int_equal(use(&set, 1, 200, now), 100);
    assert_false(pg_prepared_is_stale(&set, 60 * minute));

    assert_int_equal(use(&set, 101, 110, 60 * minute), 0);
    assert_int_equal(use(&set, 101, 110, 60 * minute + 5000), 0);
    assert_int_equal(use(&set, 101, 120, 60 * minute + 10000), 10);
    assert_false(pg_prepared_is_stale(&set, 70 * minute));
    assert_true(pg_prepared_is_stale(&set, 71 * minute));

    pg_prepared_clear(&set);
    assert_false(pg_prepared_is_stale(&set, 71 * minute));
    assert_string_equal(pg_prepared_use(&set, "SELECT * FROM t1", 71 * minute)->name, "p110");
    use(&set, 1, 5000, 71 * minute);
    use(&set, 1, 5000, 71 * minute);
    assert_int_equal(use(&set, 1, 5000, 71 * minute), 2048);
    pg_prepared_clear(&set);
}
