#include "consumer/cells.h"

#include "runtime/json.h"

static bool skip_digits(const char **at, const char *end)
{
    const char *start = *at;
    while (*at < end && **at >= '0' && **at <= '9')
        ++*at;
    return *at > start;
}

static bool skip_one_of(const char **at, const char *end, char one, char other)
{
    bool found = *at < end && (**at == one || **at == other);
    *at += found;
    return found;
}

static bool is_number(struct slice text)
{
    const char *at = text.data;
    const char *end = at + text.size;
    skip_one_of(&at, end, '-', '-');
    if (!skip_one_of(&at, end, '0', '0') && !skip_digits(&at, end))
        return false;
    if (skip_one_of(&at, end, '.', '.') && !skip_digits(&at, end))
        return false;
    if (!skip_one_of(&at, end, 'e', 'E'))
        return at == end;
    skip_one_of(&at, end, '+', '-');
    return skip_digits(&at, end) && at == end;
}

/* The database checks nested values, and cells_text() the escapes. */
static bool is_plain(struct slice value)
{
    if (*value.data == '"')
        return !json_has_control(value);
    return *value.data == '{' || *value.data == '[' || is_number(value) ||
           slice_is(value, "null") || slice_is(value, "true") || slice_is(value, "false");
}

size_t cells_find(struct slice state, struct cell items[CELLS_MOST])
{
    struct json_members members = {.rest = state};
    size_t count = 0;
    for (struct slice name, value; json_next_member(&members, &name, &value); count++) {
        if (count == CELLS_MOST || state.size > UINT32_MAX || !is_plain(value) || !is_plain(name) ||
            memchr(name.data, '\\', name.size))
            return 0;
        items[count] =
            (struct cell){(uint32_t)(name.data + 1 - state.data), (uint32_t)name.size - 2,
                          (uint32_t)(value.data - state.data), (uint32_t)value.size};
    }
    return members.malformed ? 0 : count;
}

struct slice cells_name(struct cells cells, size_t index)
{
    return (struct slice){cells.state + cells.items[index].name, cells.items[index].name_size};
}

static bool are_equal(struct slice a, struct slice b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

bool cells_repeat_a_name(struct cells cells)
{
    for (size_t i = 0; i < cells.count; i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            if (are_equal(cells_name(cells, i), cells_name(cells, earlier)))
                return true;
    return false;
}

static bool is_null(struct cells cells, size_t index)
{
    return cells.state[cells.items[index].value] == 'n';
}

bool cells_are_alike(struct cells a, struct cells b, bool in_nulls)
{
    bool alike = a.count && a.count == b.count;
    for (size_t i = 0; alike && i < a.count; i++)
        alike = are_equal(cells_name(a, i), cells_name(b, i)) &&
                (!in_nulls || is_null(a, i) == is_null(b, i));
    return alike;
}

bool cells_text(struct cells cells, size_t index, char *kind, struct buffer *scratch,
                struct slice *text)
{
    if (is_null(cells, index)) {
        *text = (struct slice){0};
        return true;
    }
    struct slice value = {cells.state + cells.items[index].value, cells.items[index].value_size};
    bool is_string = *value.data == '"';
    if (*kind != CELL_NULL && is_string != (*kind == CELL_STRING))
        return false;
    if (!is_string) {
        bool nested = *kind == CELL_NESTED || *value.data == '{' || *value.data == '[';
        *kind = nested ? CELL_NESTED : CELL_BARE;
        *text = value;
        return true;
    }
    *kind = CELL_STRING;
    *text = (struct slice){value.data + 1, value.size - 2};
    if (!memchr(text->data, '\\', text->size))
        return true;
    scratch->size = 0;
    bool valid = json_add_unquoted(scratch, value);
    *text = buffer_slice(scratch);
    return valid && !memchr(text->data, '\0', text->size);
}
