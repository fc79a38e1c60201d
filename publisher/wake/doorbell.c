#include "publisher/wake/doorbell.h"

#include "runtime/pg/result.h"
#include "schema/mapping.h"

static bool must_disarm(const struct doorbell *doorbell)
{
    return doorbell->armed && doorbell->armed != doorbell->wanted;
}

static bool must_arm(const struct doorbell *doorbell)
{
    return doorbell->ask && doorbell->wanted && !doorbell->armed;
}

bool doorbells_differ(const struct doorbell *first)
{
    for (const struct doorbell *doorbell = first; doorbell; doorbell = doorbell->next)
        if (must_disarm(doorbell) || must_arm(doorbell))
            return true;
    return false;
}

static void on_updated(struct pg_request *request)
{
    /* After an error some locks may be held that nobody knows of; the listener starts afresh. */
    if (request->error.class != ERROR_NONE)
        return;
    size_t index = 0;
    for (struct doorbell *doorbell = request->data; doorbell; doorbell = doorbell->next) {
        if (!doorbell->asked)
            continue;
        doorbell->armed = pg_bool(pg_result(request, index++), 0, "armed") ? doorbell->asked : 0;
        doorbell->asked = 0;
        doorbell->answered(doorbell, doorbell->armed != 0);
    }
}

void doorbells_update(struct doorbell *first, struct pg_connection *connection)
{
    struct pg_request *request = pg_request_new(on_updated, first);
    request->vital = true;
    for (struct doorbell *doorbell = first; doorbell; doorbell = doorbell->next) {
        if (!must_arm(doorbell))
            continue;
        doorbell->ask = false;
        doorbell->asked = doorbell->wanted;
        pg_request_add(request,
                       "SELECT pg_try_advisory_lock(" DOORBELL_LOCK ", $1::oid::int4) AS armed",
                       PG_PREPARED);
        pg_bind_integer(request, doorbell->asked);
    }
    for (struct doorbell *doorbell = first; doorbell; doorbell = doorbell->next) {
        if (!must_disarm(doorbell))
            continue;
        pg_request_add(request, "SELECT pg_advisory_unlock(" DOORBELL_LOCK ", $1::oid::int4)",
                       PG_PREPARED);
        pg_bind_integer(request, doorbell->armed);
        doorbell->armed = 0;
    }
    pg_connection_send(connection, request);
}

void doorbells_lost(struct doorbell *first)
{
    for (struct doorbell *doorbell = first; doorbell; doorbell = doorbell->next) {
        doorbell->armed = doorbell->asked = 0;
        doorbell->answered(doorbell, false);
    }
}
