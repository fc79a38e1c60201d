/* How many bytes may be on their way into transactions. Pure logic.
 *
 * A transaction fails unless the sink has taken all of it in time, and a quota or a slow link can
 * make that any length. So the budget starts small, doubles with each round of quick answers, and
 * halves with each slow one. */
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
/* The sink has answered for a batch, `took_ms` after it was sent, and has taken that many bytes. */
void budget_answered(struct budget *budget, size_t bytes, uint64_t took_ms, bool throttled);
void budget_failed(struct budget *budget);
