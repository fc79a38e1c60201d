/* How many bytes may be on their way into transactions. Pure logic.
 *
 * A transaction fails unless the sink has taken all of it in time, and a quota or a slow link can
 * make that any length. So the budget starts small and doubles with each round of answers. It
 * halves with each round that a quota has held up, or that has taken very long. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct budget {
    size_t bytes;
    size_t most; /* With this much it limits nothing. */
};

struct budget budget_new(size_t window_size);
/* How much the next read may fetch, while that much has been read and not answered; maybe 0. */
size_t budget_room(const struct budget *budget, size_t unanswered);
/* The sink has taken a batch of that size, `took_ms` after it was sent. */
void budget_answered(struct budget *budget, size_t bytes, uint64_t took_ms, bool throttled);
/* A batch has come back after that long, or a commit has failed. */
void budget_failed(struct budget *budget, uint64_t took_ms, bool throttled);
