/* Claiming the rows of a read, and encoding them once the claim has committed. */
#pragma once

#include "publisher/core/crew.h"

/* Takes the rows, and returns their batch. The crew must outlive it. */
struct batch *claim_rows(struct crew *crew, enum batch_kind kind, struct store_rows rows,
                         bool exactly_once);
