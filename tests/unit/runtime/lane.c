/* A lane against a model of a broker that refuses a whole batch for one record, in virtual time. */
#include "runtime/kafka/lane.h"
#include "support/test.h"

#define RECORDS 200
#define LIMIT 4000

TEST(only_the_record_at_fault_is_blamed_and_none_overtakes_it)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        uint64_t drawn = seed;
        struct record records[RECORDS];
        size_t culprit = draw(&drawn, RECORDS);
        struct lane lane = {0};
        for (size_t i = 0; i < RECORDS; i++) {
            records[i] =
                (struct record){.value.size = i == culprit && seed % 2 ? LIMIT : draw(&drawn, 900)};
            lane_add(&lane, &records[i]);
        }
        size_t delivered = 0;
        bool blamed = false;
        bool known = false; /* to the broker, which only then checks the order */
        for (uint64_t now = 0; !blamed; now += draw(&drawn, 1000)) {
            size_t end = delivered;
            for (const struct record *record; (record = lane_next(&lane, LIMIT, now)); end++)
                assert_ptr_equal(record, &records[end]);
            assert_true(end == delivered + 1 ||
                        (known && end > delivered && lane.in_flight_bytes <= LIMIT));
            known = culprit >= end;
            for (; known && delivered < end; delivered++)
                lane_delivered(&lane, &records[delivered], now);
            if (known)
                continue;
            for (size_t i = delivered; i < end; i++)
                blamed = lane_refused(&lane, &records[i]) || blamed;
            while (lane_withdraw(&lane))
                continue;
            lane_reset(&lane);
            for (size_t i = delivered; i < RECORDS; i++)
                lane_add(&lane, &records[i]);
        }
        assert_int_equal(delivered, culprit);
    }
}
