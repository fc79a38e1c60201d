/* How hard the doorbells of a database press on its writers. Pure logic; `now` is in ms.
 *
 * A notifying commit holds a cluster-wide lock for as long as committing takes. So what counts is
 * the rings of all outboxes together, whoever owns them, times the length of a commit. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ringing {
    uint64_t outboxes;
    uint64_t commit_us; /* about the least that one takes */

    bool pressing;
    uint64_t excess_us; /* for which the lock has lately been held beyond its share */
    uint64_t heard_at;

    bool calm; /* all of this process's outboxes could ring at their present rates */
    uint64_t rows;
    uint64_t counting_since;
};

/* A commit of our own, as durable as a writer's, has taken that long. */
void ringing_committed(struct ringing *ringing, uint64_t took_us);
/* Counts a ring. True if its doorbell must be disarmed. */
bool ringing_heard(struct ringing *ringing, uint64_t now);
/* Counts the rows of a read, each as a commit, since there is no telling how many they came in. */
void ringing_read(struct ringing *ringing, uint64_t rows, uint64_t now);
/* An outbox that has had no row for this many ms is too quiet to matter, even if all are like it.
 */
uint64_t ringing_quiet_ms(const struct ringing *ringing);

/* Follows the least of some times: a fall at once and a rise slowly, since single ones are often
 * long by chance. */
static inline uint64_t follow_least(uint64_t least, uint64_t time, uint64_t slowness)
{
    return least && time > least ? least + (time - least) / slowness : time;
}
