/* The statements about a subscription's table of offsets. It sends nothing. */
#pragma once

#include "consumer/partitions.h"
#include "consumer/target.h"

void offsets_add_load(const struct target *target, struct pg_request *request);
/* Gives that statement's result to the partitions that are loading. */
void offsets_take(struct partitions *partitions, const PGresult *result, uint64_t now);

/* A statement in the making that moves positions. A zeroed one is empty. */
struct moves {
    struct pg_array columns[11];
};

void offsets_note_move(struct moves *moves, const struct partitions *partitions,
                       const struct partition *partition, const struct position *to);
/* The statement fails with SQLSTATE CR001 unless each still stands where its partition thinks. */
void offsets_add_moves(const struct target *target, struct pg_request *request,
                       struct moves *moves);
