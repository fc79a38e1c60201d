/* A partition queue against a model of a broker that refuses a whole batch for one record, in
 * virtual time. */
#include "runtime/kafka/partition_queue.h"
#include "support/test.h"

#define RECORDS 200
#define LIMIT 4000

TEST(only_the_record_at_fault_is_blamed_and_none_overtakes_it)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        uint64_t drawn = seed;
        struct record records[RECORDS];
        size_t culprit = draw(&drawn, RECORDS);
        struct partition_queue queue = {0};
        for (size_t i = 0; i < RECORDS; i++) {
            records[i] =
                (struct record){.value.size = i == culprit && seed % 2 ? LIMIT : draw(&drawn, 900)};
            record_queue_add(&queue.waiting, &records[i]);
        }
        size_t delivered = 0;
        bool blamed = false;
        bool known = false; /* to the broker, which only then checks the order */
        for (uint64_t now = 0; !blamed; now += draw(&drawn, 1000)) {
            size_t end = delivered;
            for (const struct record *record; (record = partition_queue_next(&queue, LIMIT, now));
                 end++)
                assert_ptr_equal(record, &records[end]);
            assert_true(end == delivered + 1 ||
                        (known && end > delivered && queue.in_flight_bytes <= LIMIT));
            known = culprit >= end;
            for (; known && delivered < end; delivered++)
                partition_queue_delivered(&queue, &records[delivered], now);
            if (known)
                continue;
            for (size_t i = delivered; i < end; i++)
                blamed = partition_queue_refused(&queue, &records[i]) || blamed;
            while (record_queue_take(&queue.waiting))
                continue;
            partition_queue_reset(&queue);
            for (size_t i = delivered; i < RECORDS; i++)
                record_queue_add(&queue.waiting, &records[i]);
        }
        assert_int_equal(delivered, culprit);
    }
}
