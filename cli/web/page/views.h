/* The two ways to show a table: a card with all that is known, and a row in a list. Each has a
 * bounded size, however long the users' text is. */
#pragma once

#include "cli/web/page/entries.h"

/* The class of the style sheet that gives a state its colour. */
const char *view_class(enum entry_state state);

void view_add_card(struct buffer *out, const struct monitor *monitor, const struct entry *entry);
void view_add_list(struct buffer *out, const struct monitor *monitor, const struct entry *entries,
                   size_t count);
