/* A batch's states as columns of text, which PostgreSQL reads far faster than JSON. Pure logic.
 *
 * That takes *plain* states, which are well-formed and have few members, and all the same names.
 * Any other batch goes as JSON, to the same effect. */
#pragma once

#include "runtime/buffer.h"

#define CELLS_MOST 64

/* Where a member is in its state. The name is without its quotes. */
struct cell {
    uint32_t name, name_size;
    uint32_t value, value_size;
};

struct cells {
    const char *state;
    const struct cell *items;
    size_t count; /* 0 if the state is not plain. */
};

/* Returns how many members it has found. */
size_t cells_find(struct slice state, struct cell items[CELLS_MOST]);
struct slice cells_name(struct cells cells, size_t index);
bool cells_repeat_a_name(struct cells cells);
/* Whether both are plain, with the same names in the same order, and if asked the same nulls. */
bool cells_are_alike(struct cells a, struct cells b, bool in_nulls);

/* What a column's values are, as pgcrier.mirror_cell() is told. */
enum cell_kind { CELL_NULL = '0', CELL_STRING = 's', CELL_BARE = 'b', CELL_NESTED = 'n' };

/* Gives a member's text: none for null, what a string stands for, or else its JSON. It may be in
 * `scratch`. `kind` is its column's so far, from CELL_NULL. False if it does not go with those. */
bool cells_text(struct cells cells, size_t index, char *kind, struct buffer *scratch,
                struct slice *text);
