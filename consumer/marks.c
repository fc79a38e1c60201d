#include "consumer/marks.h"

#define PAUSE_US 1000000

static bool is_renumbered(struct mark event, struct mark mark)
{
    return mark.time && event.sequence <= mark.sequence && event.time > mark.time;
}

struct mark marks_observe(struct marks *marks, struct mark event)
{
    /* The first event after a restart may have passed the old ids, with earlier ones yet to come.
     */
    if (is_renumbered(event, marks->highest) || event.time > marks->latest + PAUSE_US)
        marks->earlier = marks->highest;
    marks->latest = event.time > marks->latest ? event.time : marks->latest;
    if (!marks->highest.time || event.sequence > marks->highest.sequence)
        marks->highest = (struct mark){event.sequence, marks->latest};
    return is_renumbered(event, marks->earlier) ? marks->earlier : (struct mark){0};
}

void marks_inherit(struct marks *marks, struct mark others)
{
    if (!others.time || others.sequence <= marks->highest.sequence)
        return;
    marks->earlier = marks->earlier.time ? marks->earlier : marks->highest;
    marks->highest = others;
    marks->latest = others.time > marks->latest ? others.time : marks->latest;
}
