#include "support/manual.h"

#include <ctype.h>

#define FENCE "```"
#define ANYTHING "…"

static const char *after_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

static bool starts_with(const char *line, const char *start)
{
    return strncmp(line, start, strlen(start)) == 0;
}

/* Reads the block whose fence is on that line. Returns the line of the fence that closes it. */
static const char *read_block(struct block *block, const char *line)
{
    size_t indent = strspn(line, " ");
    const char *language = line + indent + strlen(FENCE);
    block->language = text("%.*s", (int)strcspn(language, "\n"), language);
    struct buffer body = {0};
    for (line = after_line(line); !starts_with(line + strspn(line, " "), FENCE);
         line = after_line(line)) {
        require(*line, "a block is not closed: %s", buffer_text(&body));
        const char *start = strspn(line, " ") >= indent ? line + indent : line;
        buffer_add(&body, start, (size_t)(after_line(line) - start));
    }
    block->body = keep(buffer_take(&body));
    return line;
}

struct page manual_read(const char *path)
{
    struct page page = {.path = path};
    struct buffer prose = {0};
    size_t after_block = 0;
    for (const char *line = file_read(text(SOURCE_DIR "/%s", path)); *line;
         line = after_line(line)) {
        if (!starts_with(line + strspn(line, " "), FENCE)) {
            buffer_add(&prose, line, (size_t)(after_line(line) - line));
            continue;
        }
        require(page.block_count < MAX_BLOCKS, "%s has too many blocks", path);
        struct block *block = &page.blocks[page.block_count++];
        block->prose = manual_unwrap(buffer_text(&prose) + after_block);
        after_block = prose.size;
        line = read_block(block, line);
    }
    page.prose = keep(buffer_take(&prose));
    return page;
}

const char *manual_section(const struct page *page, const char *heading)
{
    const char *start = strstr(page->prose, text("\n%s\n", heading));
    require(start, "%s has no heading %s", page->path, heading);
    const char *end = strstr(start + 1, "\n#");
    return end ? text("%.*s", (int)(end - start), start) : start;
}

const char *manual_unwrap(const char *lines)
{
    struct buffer line = {0};
    for (const char *c = lines; *c; c++)
        if (!isspace((unsigned char)*c) || !isspace((unsigned char)c[1]))
            buffer_add_char(&line, isspace((unsigned char)*c) ? ' ' : *c);
    return keep(buffer_take(&line));
}

static const char *skip_last_spaces(const char *at)
{
    const char *next = at + strspn(at, " ");
    return *next == '\n' || !*next ? next : at;
}

bool manual_matches(const char *shown, const char *actual)
{
    for (;; shown++, actual++) {
        shown = skip_last_spaces(shown);
        actual = skip_last_spaces(actual);
        if (!*shown)
            return actual[strspn(actual, "\n")] == '\0';
        if (starts_with(shown, ANYTHING))
            break;
        if (*shown != *actual)
            return false;
    }
    for (; !manual_matches(shown + strlen(ANYTHING), actual); actual++)
        if (!*actual || *actual == '\n')
            return false;
    return true;
}
