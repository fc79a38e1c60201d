/* Reading the pages of the manual, so that tests can run and check what they say. Paths are
 * relative to the root of the source, and all text lives as long as the program. */
#pragma once

#include "support/system.h"

#define MAX_BLOCKS 64

/* A fenced block of code, without the indentation of its fence. */
struct block {
    const char *language;
    const char *body;
    const char *prose; /* What stands between the block before and this one, on one line. */
};

struct page {
    const char *path;
    const char *prose; /* Every line that is not in a block. */
    struct block blocks[MAX_BLOCKS];
    size_t block_count;
};

struct page manual_read(const char *path);
/* The prose from a heading, such as "## Limits", up to the next heading. */
const char *manual_section(const struct page *page, const char *heading);
/* The text with one space in place of each run of white space. */
const char *manual_unwrap(const char *lines);
/* Whether `actual` has the lines of `shown`, in which … stands for any part of a line. Spaces at
 * the ends of lines do not count. */
bool manual_matches(const char *shown, const char *actual);
