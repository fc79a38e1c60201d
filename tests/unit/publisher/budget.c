#include "publisher/policy/budget.h"
#include "support/test.h"

#define WINDOW (16 << 20)

/* Sends all that the budget allows, in two batches, and answers for them. */
static void play_round(struct budget *budget, uint64_t took_ms, bool throttled)
{
    size_t batch = budget->bytes / 2;
    budget_answered(budget, batch, took_ms, throttled);
    budget_answered(budget, batch, took_ms, throttled);
}

TEST(a_budget_grows_to_the_window_though_every_answer_takes_seconds)
{
    struct budget budget = budget_new(WINDOW);
    for (int round = 0; round < 7; round++)
        play_round(&budget, 3000, false);
    budget_failed(&budget, 6000, false);
    assert_true(budget_room(&budget, WINDOW) == SIZE_MAX);
}

TEST(only_a_quota_takes_a_budget_below_its_first_size)
{
    struct budget budget = budget_new(WINDOW);
    size_t first = budget.bytes;
    for (int round = 0; round < 20; round++) {
        play_round(&budget, 60000, false);
        budget_failed(&budget, 60000, false);
    }
    assert_int_equal(budget.bytes, first);
    play_round(&budget, 5000, true);
    assert_int_equal(budget.bytes, first / 2);
    play_round(&budget, 5, false);
    assert_int_equal(budget.bytes, first);
}
