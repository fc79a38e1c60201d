#include "consumer/change.h"

#include "runtime/json.h"
#include "runtime/text.h"

#include <ctype.h>
#include <errno.h>

static bool read_sequence(struct slice text, int64_t *sequence)
{
    char digits[24] = "";
    char *end;
    if (text.data && text.size < sizeof digits)
        memcpy(digits, text.data, text.size);
    errno = 0;
    *sequence = strtoll(digits, &end, 10);
    return *digits && !*end && errno == 0 && *sequence > INT64_MIN;
}

/* As timegm() would give, which takes a lock. Years are counted from 1 March. */
static int64_t days_since_1970(int64_t year, int64_t month, int64_t day)
{
    int64_t months = 12 * (year + 400) + month - 3;
    year = months / 12;
    return 365 * year + year / 4 - year / 100 + year / 400 + (153 * (months % 12) + 2) / 5 + day -
           865566;
}

/* 2027-01-02T03:04:05.123456Z, with a fraction of any length or none. 0 for anything else. */
static int64_t read_time(struct slice text)
{
    static const char FORM[] = "0000-00-00T00:00:00";
    int64_t fields[6] = {0};
    size_t at = 0;
    if (text.size < sizeof FORM || text.data[text.size - 1] != 'Z')
        return 0;
    for (int64_t *field = fields; FORM[at]; at++) {
        if (FORM[at] == '0' ? !isdigit((unsigned char)text.data[at]) : FORM[at] != text.data[at])
            return 0;
        if (FORM[at] == '0')
            *field = 10 * *field + text.data[at] - '0';
        else
            field++;
    }
    int64_t time = 86400 * days_since_1970(fields[0], fields[1], fields[2]) + 3600 * fields[3] +
                   60 * fields[4] + fields[5];
    at += text.data[at] == '.';
    for (int place = 0; place < 6; place++)
        time = 10 * time + (isdigit((unsigned char)text.data[at]) ? text.data[at++] - '0' : 0);
    return time > 0 ? time : 0;
}

bool change_read_mark(struct mark *mark, struct slice sequence, struct slice time)
{
    mark->time = read_time(time);
    return read_sequence(sequence, &mark->sequence);
}

bool change_read(struct change *change, struct slice event)
{
    struct json_members members = {.rest = event};
    struct slice type = {0};
    bool numbered = false;
    *change = (struct change){0};
    for (struct slice name, value; json_next_member(&members, &name, &value);) {
        if (slice_is(name, "\"entity_id\"") && *value.data == '"')
            change->entity_id = value;
        else if (slice_is(name, "\"sequence\""))
            numbered = read_sequence(value, &change->mark.sequence);
        else if (slice_is(name, "\"timestamp\"") && *value.data == '"')
            change->mark.time = read_time((struct slice){value.data + 1, value.size - 2});
        else if (slice_is(name, "\"state\"") && *value.data == '{')
            change->state = value;
        else if (slice_is(name, "\"state_text\"") && *value.data == '{')
            change->state_text = value;
        else if (slice_is(name, "\"change_type\""))
            type = value;
    }
    bool deletes = slice_is(type, "\"Deleted\"");
    bool sets =
        change->state.data && (slice_is(type, "\"Created\"") || slice_is(type, "\"Updated\""));
    if (deletes)
        change->state = change->state_text = (struct slice){0};
    return !members.malformed && numbered && change->entity_id.data && (deletes || sets);
}

/* The members of a second object, which come in the same order as the state's unless the event was
 * made by hand. So the search for each goes on from the last, and rarely has to start again. */
struct lookup {
    struct slice object;
    struct json_members members;
    unsigned restarts;
};

#define MOST_RESTARTS 4096

static struct slice look_up(struct lookup *lookup, struct slice wanted)
{
    for (int round = 0; round < 2 && lookup->object.data && lookup->restarts < MOST_RESTARTS;
         round++) {
        for (struct slice name, value;
             lookup->members.rest.data && json_next_member(&lookup->members, &name, &value);)
            if (name.size == wanted.size && memcmp(name.data, wanted.data, name.size) == 0)
                return value;
        lookup->members = (struct json_members){.rest = lookup->object};
        lookup->restarts++;
    }
    return (struct slice){0};
}

static void add_name(struct buffer *object, struct slice name)
{
    buffer_add_char(object, object->size ? ',' : '{');
    buffer_add(object, name.data, name.size);
    buffer_add_char(object, ':');
}

/* Type json keeps escapes as they are written. Taking it from a larger document would undo them, or
 * fail on one like \u0000. */
static bool may_have_escaped_json(const struct change *change, struct slice types)
{
    return types.data && memchr(change->state.data, '\\', change->state.size) &&
           memmem(types.data, types.size, "\"json\"", 6);
}

bool change_may_need_text(const struct change *change, struct slice types)
{
    return change->state_text.data || may_have_escaped_json(change, types);
}

bool change_split_state(const struct change *change, struct slice types, struct buffer *state,
                        struct buffer *texts)
{
    if (!change_may_need_text(change, types))
        return false;
    bool has_escape = may_have_escaped_json(change, types);
    struct lookup given = {change->state_text};
    struct lookup declared = {types};
    struct json_members members = {.rest = change->state};
    for (struct slice name, value; json_next_member(&members, &name, &value);) {
        struct slice text = look_up(&given, name);
        bool verbatim = !text.data && has_escape && memchr(value.data, '\\', value.size) &&
                        slice_is(look_up(&declared, name), "\"json\"");
        if (text.data || verbatim) {
            add_name(texts, name);
            if (verbatim)
                text_add_json(texts, value);
            else
                buffer_add(texts, text.data, text.size);
            value = slice_of("null");
        }
        add_name(state, name);
        buffer_add(state, value.data, value.size);
    }
    if (members.malformed || !texts->size) {
        state->size = texts->size = 0;
        return false;
    }
    buffer_add_char(state, '}');
    buffer_add_char(texts, '}');
    return true;
}
