#include "publisher/policy/ranges.h"

#include "runtime/memory.h"

void ranges_append(struct ranges *ranges, int64_t first, int64_t last)
{
    struct range *top = ranges->count ? &ranges->items[ranges->count - 1] : NULL;
    if (top && (first <= top->last || first - 1 == top->last))
        top->last = last > top->last ? last : top->last;
    else
        *APPEND(ranges->items, ranges->count) = (struct range){first, last};
}

static void replace(struct ranges *ranges, struct ranges with)
{
    free(ranges->items);
    *ranges = with;
}

void ranges_add(struct ranges *ranges, int64_t first, int64_t last)
{
    struct ranges sum = {0};
    size_t i = 0;
    for (; i < ranges->count && ranges->items[i].first <= first; i++)
        ranges_append(&sum, ranges->items[i].first, ranges->items[i].last);
    ranges_append(&sum, first, last);
    for (; i < ranges->count; i++)
        ranges_append(&sum, ranges->items[i].first, ranges->items[i].last);
    replace(ranges, sum);
}

void ranges_subtract(struct ranges *ranges, const struct ranges *removed)
{
    struct ranges rest = {0};
    size_t next = 0;
    for (size_t i = 0; i < ranges->count; i++) {
        struct range left = ranges->items[i];
        bool any = true;
        for (; next < removed->count && removed->items[next].first <= left.last; next++) {
            struct range cut = removed->items[next];
            if (cut.first > left.first)
                ranges_append(&rest, left.first, cut.first - 1);
            any = cut.last < left.last;
            if (!any)
                break;
            if (cut.last >= left.first)
                left.first = cut.last + 1;
        }
        if (any)
            ranges_append(&rest, left.first, left.last);
    }
    replace(ranges, rest);
}

void ranges_remove(struct ranges *ranges, int64_t first, int64_t last)
{
    ranges_subtract(ranges, &(struct ranges){&(struct range){first, last}, 1});
}

bool ranges_have(const struct ranges *ranges, int64_t id)
{
    for (size_t i = 0; i < ranges->count && ranges->items[i].first <= id; i++)
        if (id <= ranges->items[i].last)
            return true;
    return false;
}

void ranges_free(struct ranges *ranges)
{
    replace(ranges, (struct ranges){0});
}
