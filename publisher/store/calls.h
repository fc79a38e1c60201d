/* The functions of struct store_type, for an outbox table. */
#pragma once

#include "publisher/store/table.h"

/* leasing.c */
void table_open(struct store *store, struct store_open *open);
void table_acquire(struct store *store, struct store_acquire *acquire);
void table_release(struct store *store, struct store_call *call);
void table_locate(struct store *store, struct store_locate *locate);

/* reading.c */
void table_read(struct store *store, struct store_read *read);
void table_find(struct store *store, struct store_find *find);
void table_encode(struct store *store, struct store_call *call, struct store_rows *rows,
                  struct encoded *encoded);
void table_drop(struct store *store, struct store_rows *rows);

/* claiming.c */
void table_claim(struct store *store, struct store_claim *claim);
void table_flush(struct store *store, struct store_call *call);

/* settling.c */
void table_vouch(struct store *store, struct store_call *call, int64_t claim);
void table_settle(struct store *store, struct store_settle *settle);
void table_review(struct store *store, struct store_call *call, enum store_review review);

/* receipts.c */
void table_tend(struct store *store, struct store_tend *tend);

/* upkeep.c */
void table_purge(struct store *store, struct store_purge *purge);
void table_letters(struct store *store, struct store_letters *letters);
void table_announced(struct store *store, struct store_call *call, const struct store_rows *rows);
void table_fire(struct store *store, struct store_fire *fire);
void table_backlog(struct store *store, struct store_backlog *backlog);
