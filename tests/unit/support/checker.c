/* The checker can fail. */
#include "support/checker.h"
#include "support/test.h"

/* Events 1, 2 and 3 of one key were written; `arrivals` is the digits of those that came. */
static struct verdict judge(const char *arrivals, uint64_t payload)
{
    struct event written[3];
    struct event seen[8];
    for (uint64_t i = 0; i < COUNT_OF(written); i++)
        written[i] = (struct event){{i + 1}, .lane = 1, .payload = 1, .turn = (int64_t)i};
    for (size_t i = 0; arrivals[i]; i++)
        seen[i] = (struct event){
            {(uint64_t)(arrivals[i] - '0')}, .lane = 1, .payload = payload, .turn = (int64_t)i};
    return checker_judge(&(struct events){written, COUNT_OF(written)},
                         &(struct events){seen, strlen(arrivals)});
}

TEST(the_checker_finds_each_kind_of_fault)
{
    struct verdict clean = judge("123", 1);
    assert_int_equal(clean.lost + clean.invented + clean.disordered + clean.duplicates, 0);
    assert_int_equal(judge("12", 1).lost, 1);
    assert_int_equal(judge("1234", 1).invented, 1);
    assert_int_equal(judge("123", 2).invented, 3);
    assert_int_equal(judge("132", 1).disordered, 1);
    assert_int_equal(judge("1231", 1).duplicates, 1);
    assert_int_equal(judge("1231", 1).disordered, 0);
}
