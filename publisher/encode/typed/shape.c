#include "publisher/encode/typed/shape.h"

#include "runtime/json.h"
#include "runtime/text.h"

#include <threads.h>
#include <uthash.h>

struct entry {
    struct shape shape;
    char *texts; /* The types, a NUL, and the details. */
    UT_hash_handle hh;
};

struct shapes {
    mtx_t lock;
    struct entry *entries;
    struct buffer wanted;
    void (*complete)(struct shape *shape, const void *data);
    const void *data;
};

static bool same(struct slice a, struct slice b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

bool shape_is(const struct shape *shape, struct slice types, struct slice details)
{
    return same(shape->types, types) && same(shape->details, details);
}

size_t shape_column(const struct shape *shape, struct slice quoted, size_t hint)
{
    if (hint < shape->column_count && slice_is(quoted, shape->columns[hint].quoted))
        return hint;
    size_t index = 0;
    while (index < shape->column_count && !slice_is(quoted, shape->columns[index].quoted))
        index++;
    return index;
}

/* For the caller to free. */
static char *unquote(struct shape *shape, struct slice json)
{
    struct buffer text = {0};
    if (*json.data != '"' || !json_add_unquoted(&text, json))
        shape->malformed = true;
    return buffer_take(&text);
}

static void read_types(struct shape *shape)
{
    struct json_members members = {.rest = shape->types};
    for (struct slice name, type; json_next_member(&members, &name, &type);)
        *APPEND(shape->columns, shape->column_count) =
            (struct typed_column){.quoted = memory_copy(name.data, name.size),
                                  .name = unquote(shape, name),
                                  .type = unquote(shape, type)};
    shape->malformed = shape->malformed || members.malformed;
}

static void read_names(struct shape *shape, struct slice array, bool is_key)
{
    struct json_members names = {.rest = array};
    size_t index = 0;
    for (struct slice name; json_next_element(&names, &name); index++) {
        index = shape_column(shape, name, index);
        if (index == shape->column_count)
            shape->malformed = shape->malformed || is_key;
        else if (is_key)
            *APPEND(shape->key_columns, shape->key_count) = index;
        else
            shape->columns[index].not_null = true;
    }
}

static void read_texts(struct shape *shape, struct slice object, bool are_labels)
{
    struct json_members members = {.rest = object};
    for (struct slice name, value; json_next_member(&members, &name, &value);) {
        size_t index = shape_column(shape, name, 0);
        if (index == shape->column_count || *value.data != '"')
            continue;
        char **text = are_labels ? &shape->columns[index].labels : &shape->columns[index].initial;
        free(*text);
        *text = unquote(shape, value);
    }
}

static void read_details(struct shape *shape)
{
    struct json_members members = {.rest = shape->details};
    for (struct slice name, value; json_next_member(&members, &name, &value);) {
        if (slice_is(name, "\"key\"") || slice_is(name, "\"required\""))
            read_names(shape, value, slice_is(name, "\"key\""));
        else if (slice_is(name, "\"defaults\"") || slice_is(name, "\"enums\""))
            read_texts(shape, value, slice_is(name, "\"enums\""));
    }
}

static struct entry *add(struct shapes *shapes, size_t types_size)
{
    struct entry *entry = memory_zeroed(1, sizeof *entry);
    struct shape *shape = &entry->shape;
    size_t size = shapes->wanted.size;
    entry->texts = memory_copy(shapes->wanted.data, size);
    shape->types = (struct slice){entry->texts, types_size};
    shape->details = (struct slice){entry->texts + types_size + 1, size - types_size - 1};
    shape->schemas[0].fingerprint = text_hash(0, (struct slice){entry->texts, size});
    read_types(shape);
    read_details(shape);
    if (!shape->malformed)
        shapes->complete(shape, shapes->data);
    HASH_ADD_KEYPTR(hh, shapes->entries, entry->texts, size, entry);
    return entry;
}

const struct shape *shapes_find(struct shapes *shapes, struct slice types, struct slice details)
{
    mtx_lock(&shapes->lock);
    struct buffer *wanted = &shapes->wanted;
    wanted->size = 0;
    buffer_add(wanted, types.data, types.size);
    buffer_add_char(wanted, '\0');
    buffer_add(wanted, details.data, details.size);
    struct entry *entry;
    HASH_FIND(hh, shapes->entries, wanted->data, wanted->size, entry);
    entry = entry ? entry : add(shapes, types.size);
    mtx_unlock(&shapes->lock);
    return &entry->shape;
}

struct shapes *shapes_new(void (*complete)(struct shape *shape, const void *data), const void *data)
{
    struct shapes *shapes = memory_zeroed(1, sizeof *shapes);
    shapes->complete = complete;
    shapes->data = data;
    mtx_init(&shapes->lock, mtx_plain);
    return shapes;
}

static void free_shape(struct shape *shape)
{
    for (size_t i = 0; i < shape->column_count; i++) {
        struct typed_column *column = &shape->columns[i];
        char *texts[] = {column->quoted, column->name, column->type, column->initial,
                         column->labels};
        for (size_t t = 0; t < COUNT_OF(texts); t++)
            free(texts[t]);
    }
    free(shape->columns);
    free(shape->key_columns);
    node_free(&shape->value);
    node_free(&shape->key);
}

void shapes_free(struct shapes *shapes)
{
    if (!shapes)
        return;
    struct entry *entry = shapes->entries;
    HASH_CLEAR(hh, shapes->entries);
    while (entry) {
        struct entry *next = entry->hh.next;
        free_shape(&entry->shape);
        free(entry->texts);
        free(entry);
        entry = next;
    }
    buffer_free(&shapes->wanted);
    mtx_destroy(&shapes->lock);
    free(shapes);
}
