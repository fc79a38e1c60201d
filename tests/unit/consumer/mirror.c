#include "consumer/anchor.h"
#include "consumer/change.h"
#include "runtime/json.h"
#include "support/test.h"

TEST(an_anchor_holds_only_in_the_log_that_it_came_from)
{
    const struct anchor anchor = {10, 77, 5000};
    static const struct {
        struct sighting at_anchor, at_start;
        bool compaction;
        enum anchor_verdict expected;
    } CASES[] = {
        {{SIGHTED_RECORD, {10, 77}}, {SIGHTED_RECORD, {0}}, false, ANCHOR_HOLDS},
        {{SIGHTED_OUT_OF_RANGE}, {SIGHTED_END, {11}}, false, ANCHOR_HOLDS},
        {{SIGHTED_OUT_OF_RANGE}, {SIGHTED_RECORD, {0, 1, 1}}, true, ANCHOR_CONTRADICTED},
        {{SIGHTED_RECORD, {11, 77}}, {SIGHTED_RECORD, {0, 1, 4000}}, true, ANCHOR_HOLDS},
        {{SIGHTED_RECORD, {11, 77}}, {SIGHTED_RECORD, {0, 1, 6000}}, true, ANCHOR_PASSED_OVER},
        {{SIGHTED_END, {10}}, {SIGHTED_RECORD, {0, 1, 4000}}, false, ANCHOR_PASSED_OVER},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_int_equal(anchor_judge_start(anchor, anchor_judge(anchor, CASES[i].at_anchor),
                                            CASES[i].at_start, CASES[i].compaction),
                         CASES[i].expected);
    struct sighting other = {SIGHTED_RECORD, {10, 78}};
    assert_int_equal(anchor_judge(anchor, other), ANCHOR_CONTRADICTED);
    assert_int_equal(anchor_judge((struct anchor){10, ANCHOR_NO_RECORD}, other),
                     ANCHOR_CONTRADICTED);
}

/* Commits are up to ten events late, on both sides of the point where the ids start again. */
TEST(every_event_after_ids_start_again_is_known_to_be_newer_than_those_before)
{
    for (uint64_t round = 1; round <= 500; round++) {
        uint64_t seed = round;
        struct marks marks = {0};
        int64_t highest = 1 + (int64_t)draw(&seed, 40);
        for (int era = 0; era < 2; era++) {
            int64_t order[64];
            int64_t count = era ? 64 : highest;
            for (int64_t i = 0; i < count; i++) {
                int64_t other = i - (int64_t)draw(&seed, (uint64_t)(i < 10 ? i : 10) + 1);
                order[i] = i + 1;
                order[i] = order[other];
                order[other] = i + 1;
            }
            for (int64_t i = 0; i < count; i++) {
                struct mark found =
                    marks_observe(&marks, (struct mark){order[i], 2000000 * era + order[i]});
                assert_int_equal(found.sequence, era && order[i] <= highest ? highest : 0);
            }
        }
    }
}

TEST(a_state_is_split_into_json_and_text)
{
    struct change change;
    struct buffer rest = {0};
    struct buffer texts = {0};
    assert_true(change_read(
        &change,
        slice_of("{\"sequence\":7,\"entity_id\":\"1\",\"change_type\":\"Updated\","
                 "\"timestamp\":\"1970-01-02T00:00:01.5Z\",\"state_text\":{\"a\":\"[0:0]={1}\"},"
                 "\"state\":{\"t\":\"\\n\",\"j\":\"\\u0000\",\"a\":[1]}}")));
    assert_int_equal(change.mark.time, INT64_C(86401500000));
    assert_true(
        change_split_state(&change, slice_of("{\"j\":\"json\",\"t\":\"text\"}"), &rest, &texts));
    assert_string_equal(buffer_text(&rest), "{\"t\":\"\\n\",\"j\":null,\"a\":null}");
    assert_string_equal(buffer_text(&texts), "{\"j\":\"\\\"\\\\u0000\\\"\",\"a\":\"[0:0]={1}\"}");
    buffer_free(&rest);
    buffer_free(&texts);
}

TEST(exponents_and_brackets_count_only_outside_strings)
{
    struct json_extent extent =
        json_measure(slice_of("[[],1e5,{\"a\":[-2.5E-30]},true,\"[[[1e9\\\"1e9\\\\\",3e+100]"));
    assert_int_equal(extent.exponent_sum, 135);
    assert_int_equal(extent.largest_exponent, 100);
    assert_int_equal(extent.depth, 3);
    assert_int_equal(json_measure(slice_of("]]\"1e9")).exponent_sum, 0);
    assert_true(json_measure(slice_of("1e99999999999999999999999")).exponent_sum >= UINT32_MAX);
}
