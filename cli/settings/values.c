#include "cli/settings/values.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <strings.h>
#include <uv.h>

#define LONGEST_NAME 96

struct unit {
    const char *names; /* each between spaces */
    double factor;
};

static bool is_listed(const char *names, const char *word, size_t length)
{
    char *spaced = memory_format(" %.*s ", (int)length, word);
    bool listed = !memchr(word, ' ', length) && strcasestr(names, spaced);
    free(spaced);
    return listed;
}

bool value_is_listed(const char *names, const char *word)
{
    char *spaced = memory_format(" %s ", word);
    bool listed = *word && !strchr(word, ' ') && strstr(names, spaced);
    free(spaced);
    return listed;
}

bool value_bool(const char *text, bool *value)
{
    *value = is_listed(" true yes y on 1 ", text, strlen(text));
    return *value || is_listed(" false no n off 0 ", text, strlen(text));
}

/* Plain decimals only: strtod() alone would also take "nan", "0x10" and "1e5". */
static bool take_number(const char **text, double *number)
{
    size_t length = strspn(*text, "0123456789.");
    char *digits = memory_copy(*text, length);
    char *end;
    *number = strtod(digits, &end);
    bool whole = length && !*end;
    free(digits);
    *text += length;
    return whole;
}

static bool take_quantity(const char **text, const struct unit *units, size_t count, double *total)
{
    double number;
    if (!take_number(text, &number))
        return false;
    *text += strspn(*text, " ");
    size_t length = strcspn(*text, "0123456789. ");
    for (size_t i = 0; i < count; i++) {
        if (is_listed(units[i].names, *text, length)) {
            *total += number * units[i].factor;
            *text += length + strspn(*text + length, " ");
            return true;
        }
    }
    return false;
}

bool value_duration(const char *text, double *milliseconds)
{
    static const struct unit UNITS[] = {
        {" ms msec millis millisecond milliseconds ", 1},
        {" s sec secs second seconds ", 1e3},
        {" m min mins minute minutes ", 6e4},
        {" h hr hrs hour hours ", 36e5},
        {" d day days ", 864e5},
        {" w week weeks ", 6048e5},
    };
    *milliseconds = 0;
    if (strcmp(text, "0") == 0)
        return true;
    /* Many tools read 6M as months, and a retention of six minutes would delete rows early. */
    if (strcmp(text + strspn(text, "0123456789. "), "M") == 0)
        return false;
    do {
        if (!take_quantity(&text, UNITS, COUNT_OF(UNITS), milliseconds))
            return false;
    } while (*text);
    return true;
}

bool value_size(const char *text, double *bytes)
{
    static const struct unit UNITS[] = {
        {"  b bytes ", 1},    {" k kb ", 1e3},      {" m mb ", 1e6},      {" g gb ", 1e9},
        {" ki kib ", 0x1p10}, {" mi mib ", 0x1p20}, {" gi gib ", 0x1p30},
    };
    *bytes = 0;
    return take_quantity(&text, UNITS, COUNT_OF(UNITS), bytes) && !*text;
}

bool value_number(const char *text, double *number)
{
    return take_number(&text, number) && !*text;
}

bool value_starts_with_year(const char *text)
{
    return fnmatch("[0-9][0-9][0-9][0-9]-[0-9]*", text, 0) == 0;
}

static bool take_id(const char **text, int64_t *id)
{
    char *end;
    errno = 0;
    *id = strtoll(*text, &end, 10);
    bool taken = end != *text && errno == 0;
    *text = end;
    return taken;
}

bool value_id_range(const char *text, int64_t *first, int64_t *last)
{
    if (!take_id(&text, first))
        return false;
    *last = *first;
    if (*text == '-') {
        text++;
        if (!take_id(&text, last))
            return false;
    }
    return !*text && *first <= *last;
}

bool value_address(const char *text, struct sockaddr_storage *address)
{
    const char *colon = strrchr(text, ':');
    double port;
    if (!colon || strchr(colon, '.') || !value_number(colon + 1, &port) || port < 1 || port > 65535)
        return false;
    bool bracketed = *text == '[' && colon[-1] == ']';
    char *host = memory_copy(text + bracketed, (size_t)(colon - text) - (bracketed ? 2 : 0));
    const char *ip4 = strcasecmp(host, "localhost") == 0 ? "127.0.0.1" : host;
    int status = bracketed || !*host ? uv_ip6_addr(bracketed ? host : "::", (int)port,
                                                   (struct sockaddr_in6 *)address)
                                     : uv_ip4_addr(ip4, (int)port, (struct sockaddr_in *)address);
    free(host);
    return status == 0;
}

void value_split(const char *text, struct list *parts)
{
    const char *start = text;
    int depth = 0;
    bool quoted = false;
    for (const char *at = text;; at++) {
        quoted = quoted != (*at == '"');
        depth += quoted ? 0 : (*at == '(') - (*at == ')');
        if (*at && (*at != ',' || quoted || depth > 0))
            continue;
        const char *end = at;
        start += strspn(start, " ");
        while (end > start && end[-1] == ' ')
            end--;
        if (end > start)
            *APPEND(parts->items, parts->count) = memory_copy(start, (size_t)(end - start));
        if (!*at)
            return;
        start = at + 1;
    }
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t row[LONGEST_NAME + 1];
    size_t width = strnlen(b, LONGEST_NAME);
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (size_t i = 0; a[i] && i < LONGEST_NAME; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < width; j++) {
            size_t replaced =
                diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
            diagonal = row[j + 1];
            row[j + 1] = least(replaced, least(row[j], diagonal) + 1);
        }
    }
    return row[width];
}

void value_suggest(struct buffer *message, const char *written, const struct list *candidates)
{
    const char *nearest = NULL;
    size_t best = (strlen(written + strspn(written, "-")) + 1) / 3 + 1;
    for (size_t i = 0; i < candidates->count; i++) {
        const char *candidate = candidates->items[i];
        size_t distance = edit_distance(written, candidate);
        /* "database" for "database_url" is a near miss too. */
        if (strlen(written) > 3 && strlen(candidate) > 3 &&
            (strcasestr(candidate, written) || strcasestr(written, candidate)))
            distance = least(distance, 2);
        if (distance < best) {
            best = distance;
            nearest = candidate;
        }
    }
    if (nearest)
        buffer_format(message, "; did you mean %s?", nearest);
}
