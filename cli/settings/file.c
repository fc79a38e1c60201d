#include "cli/settings/sources.h"

#include <errno.h>
#include <yaml.h>

#define MAX_FILE_SIZE (1 << 20)
#define MAX_DEPTH 16
#define MAX_ALIASES 1000
#define NO_BREAK_SPACE "\xc2\xa0"

static const char *const LIST_NAMES[SCOPE_COUNT] = {
    [SCOPE_OUTBOX] = "outboxes", [SCOPE_INBOX] = "inboxes", [SCOPE_MIRROR] = "mirrors"};

struct walk {
    struct sources *sources;
    const char *path;
    yaml_document_t *document;
    enum option_scope scope; /* SCOPE_PROCESS at the top level */
};

static const char *text_of(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

static bool is_null(const yaml_node_t *node)
{
    const char *text = text_of(node);
    return text && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           (!*text || strcmp(text, "~") == 0 || option_names_match(text, "null"));
}

static char *place_of(const struct walk *walk, const yaml_node_t *node, const char *name)
{
    return memory_format("%s:%zu%s%s", walk->path, node->start_mark.line + 1, *name ? ": " : "",
                         name);
}

static void complain(struct walk *walk, const yaml_node_t *node, const char *name,
                     const char *problem)
{
    char *place = place_of(walk, node, name);
    sources_complain(walk->sources, "%s: %s", place, problem);
    free(place);
}

static yaml_node_t *node_at(const struct walk *walk, int index)
{
    return yaml_document_get_node(walk->document, index);
}

static bool is_small(struct walk *walk, const yaml_node_t *mapping)
{
    char *place = place_of(walk, mapping, "");
    size_t count = (size_t)(mapping->data.mapping.pairs.top - mapping->data.mapping.pairs.start);
    /* An alias can bring the same names up again and again, also those that set nothing. */
    walk->sources->names += count;
    bool small =
        sources_allow(walk->sources, place, count, SOURCES_MOST_NAMES, "names in one map") &&
        sources_allow(walk->sources, place, walk->sources->names, SOURCES_MOST_VALUES, "names");
    free(place);
    return small;
}

/* The pair's key. NULL, after a complaint, if it is no text, is repeated, or is one too many. */
static const char *key_of(struct walk *walk, const yaml_node_t *mapping,
                          const yaml_node_pair_t *pair)
{
    const yaml_node_t *node = node_at(walk, pair->key);
    const char *key = text_of(node);
    if (walk->sources->given_up)
        return NULL;
    if (pair == mapping->data.mapping.pairs.start && !is_small(walk, mapping))
        return NULL;
    if (!key)
        complain(walk, node, "", "a name must be plain text");
    for (const yaml_node_pair_t *other = mapping->data.mapping.pairs.start; key && other < pair;
         other++) {
        const char *earlier = text_of(node_at(walk, other->key));
        if (earlier && strcmp(earlier, key) == 0) {
            complain(walk, node, key, "is set twice");
            return NULL;
        }
    }
    return key;
}

static void assign_text(struct walk *walk, const struct option_spec *option, const char *key,
                        const char *text, const yaml_node_t *node)
{
    char *place = place_of(walk, node, option->name);
    bool top = walk->scope == SCOPE_PROCESS;
    sources_add(walk->sources,
                (struct assignment){.option = option,
                                    .rank = top ? RANK_FILE : RANK_FILE_ITEM,
                                    .item = walk->sources->item_count - 1},
                key, text, place);
    free(place);
}

static void assign(struct walk *walk, const struct option_spec *option, const char *key,
                   const yaml_node_t *node)
{
    if (!text_of(node) || strlen(text_of(node)) != node->data.scalar.length)
        complain(walk, node, option->name,
                 "needs a single value; put quotes around one that starts with { or [");
    else
        assign_text(walk, option, key, text_of(node), node);
}

static void read_value(struct walk *walk, const struct option_spec *option, const yaml_node_t *node)
{
    if (option->type == OPTION_MAP && node->type != YAML_MAPPING_NODE) {
        complain(walk, node, option->name, "needs names with values, such as {name: value}");
    } else if (option->type == OPTION_MAP) {
        for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
             pair < node->data.mapping.pairs.top; pair++) {
            const char *key = key_of(walk, node, pair);
            if (key && is_null(node_at(walk, pair->value)))
                complain(walk, node_at(walk, pair->key), key,
                         "has no value; inside { }, put quotes around a value with a comma");
            else if (key)
                assign(walk, option, key, node_at(walk, pair->value));
        }
    } else if (option->type == OPTION_LIST && node->type == YAML_SEQUENCE_NODE) {
        for (const yaml_node_item_t *item = node->data.sequence.items.start;
             item < node->data.sequence.items.top && !walk->sources->given_up; item++)
            assign(walk, option, NULL, node_at(walk, *item));
    } else {
        assign(walk, option, NULL, node);
    }
}

static bool in_scope(const struct walk *walk, const struct option_spec *option)
{
    return option->scope == walk->scope ||
           (walk->scope == SCOPE_PROCESS && option->scope == SCOPE_OUTBOX);
}

static bool is_section(const struct walk *walk, const char *name)
{
    bool found = false;
    for (size_t i = 0; i < OPTION_COUNT_ALL && !found; i++) {
        char *section = memory_copy(OPTIONS[i].name, strcspn(OPTIONS[i].name, "."));
        found = in_scope(walk, &OPTIONS[i]) && strchr(OPTIONS[i].name, '.') &&
                option_names_match(section, name);
        free(section);
    }
    return found;
}

static void read_setting(struct walk *walk, const char *name, const yaml_node_t *key,
                         const yaml_node_t *value)
{
    struct list candidates = {0};
    for (const struct option_spec *option = OPTIONS; option < OPTIONS + OPTION_COUNT_ALL;
         option++) {
        bool misplaced = !in_scope(walk, option);
        if (option_names_match(option->name, name) &&
            (!misplaced || option->scope == SCOPE_PROCESS)) {
            if (misplaced)
                complain(walk, key, name, "belongs at the top level");
            else if (!is_null(value))
                read_value(walk, option, value);
            list_free(&candidates);
            return;
        }
        if (!misplaced) {
            list_add(&candidates, option->name);
            *APPEND(candidates.items, candidates.count) =
                memory_copy(option->name, strcspn(option->name, "."));
        }
    }
    for (size_t scope = 0; scope < SCOPE_COUNT; scope++)
        if (LIST_NAMES[scope])
            list_add(&candidates, walk->scope == SCOPE_PROCESS ? LIST_NAMES[scope] : "table");
    char *place = place_of(walk, key, "");
    sources_unknown(walk->sources, place, "setting", name, &candidates);
    free(place);
}

/* A section may also be a switch, such as create_topics. NULL if it is not. */
static const struct option_spec *switch_of(const struct walk *walk, const char *section)
{
    for (const struct option_spec *option = OPTIONS; option < OPTIONS + OPTION_COUNT_ALL; option++)
        if (in_scope(walk, option) && option_names_match(option->name, section))
            return option;
    return NULL;
}

static void read_pair(struct walk *walk, const char *name, const yaml_node_t *key,
                      const yaml_node_t *value)
{
    if (!is_section(walk, name) || (value->type != YAML_MAPPING_NODE && switch_of(walk, name))) {
        read_setting(walk, name, key, value);
    } else if (value->type == YAML_MAPPING_NODE) {
        if (switch_of(walk, name))
            assign_text(walk, switch_of(walk, name), NULL, "true", value);
        for (const yaml_node_pair_t *pair = value->data.mapping.pairs.start;
             pair < value->data.mapping.pairs.top; pair++) {
            const char *inner = key_of(walk, value, pair);
            char *full = inner ? memory_format("%s.%s", name, inner) : NULL;
            if (full)
                read_setting(walk, full, node_at(walk, pair->key), node_at(walk, pair->value));
            free(full);
        }
    } else if (!is_null(value)) {
        complain(walk, value, name, "needs settings of its own below it");
    }
}

static void read_item(struct walk *walk, const yaml_node_t *node)
{
    struct sources *sources = walk->sources;
    if (sources->given_up ||
        !sources_allow(sources, walk->path, sources->item_count + 1, SOURCES_MOST_TABLES, "tables"))
        return;
    struct item *item = APPEND(sources->items, sources->item_count);
    *item = (struct item){walk->scope, memory_text(text_of(node)), place_of(walk, node, "")};
    if (node->type != YAML_MAPPING_NODE)
        return;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const char *name = key_of(walk, node, pair);
        const yaml_node_t *value = node_at(walk, pair->value);
        if (name && option_names_match(name, "table") && !item->table)
            item->table = memory_text(text_of(value));
        else if (name)
            read_pair(walk, name, node_at(walk, pair->key), value);
    }
}

static void read_top(struct walk *walk, const yaml_node_t *top)
{
    for (const yaml_node_pair_t *pair = top->data.mapping.pairs.start;
         pair < top->data.mapping.pairs.top; pair++) {
        const char *name = key_of(walk, top, pair);
        const yaml_node_t *value = node_at(walk, pair->value);
        if (!name)
            continue;
        struct walk inner = *walk;
        for (size_t scope = 0; scope < SCOPE_COUNT; scope++)
            if (LIST_NAMES[scope] && option_names_match(LIST_NAMES[scope], name))
                inner.scope = (enum option_scope)scope;
        if (inner.scope == SCOPE_PROCESS)
            read_pair(walk, name, node_at(walk, pair->key), value);
        else if (value->type == YAML_SEQUENCE_NODE)
            for (const yaml_node_item_t *item = value->data.sequence.items.start;
                 item < value->data.sequence.items.top; item++)
                read_item(&inner, node_at(walk, *item));
        else if (!is_null(value))
            complain(walk, value, name, "needs a list: start each entry with \"- table:\"");
    }
}

static bool has_anchor(const yaml_event_t *event)
{
    return (event->type == YAML_SCALAR_EVENT && event->data.scalar.anchor) ||
           (event->type == YAML_SEQUENCE_START_EVENT && event->data.sequence_start.anchor) ||
           (event->type == YAML_MAPPING_START_EVENT && event->data.mapping_start.anchor);
}

static bool has_many_directives(struct slice text)
{
    size_t count = 0;
    for (size_t i = 0; i + 4 <= text.size; i++)
        count += memcmp(text.data + i, "%TAG", 4) == 0;
    return count > MAX_ALIASES;
}

/* libyaml takes quadratic time over deep nesting, anchors and directives, and an alias can multiply
 * what is read. */
static const char *vet(yaml_parser_t *parser, size_t *line)
{
    int depth = 0;
    int documents = 0;
    int aliases = 0;
    int anchors = 0;
    for (yaml_event_t event; yaml_parser_parse(parser, &event);) {
        yaml_event_type_t type = event.type;
        *line = event.start_mark.line;
        anchors += has_anchor(&event);
        yaml_event_delete(&event);
        depth += (type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT) -
                 (type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT);
        if (depth > MAX_DEPTH)
            return "it is nested too deeply";
        if ((aliases += type == YAML_ALIAS_EVENT) > MAX_ALIASES || anchors > MAX_ALIASES)
            return "it has more than 1000 aliases or anchors";
        if ((documents += type == YAML_MAPPING_START_EVENT && depth == 1) > 1)
            return "a second document starts here; only one is read";
        if (type == YAML_STREAM_END_EVENT)
            break;
    }
    return NULL;
}

static void open_parser(yaml_parser_t *parser, struct slice text)
{
    if (!yaml_parser_initialize(parser))
        abort();
    yaml_parser_set_input_string(parser, (const unsigned char *)text.data, text.size);
}

/* The usual causes that libyaml's words do not name, for an error in that line, counted from 0. */
static const char *advise(struct slice text, size_t line)
{
    char *copy = memory_copy(text.data, text.size);
    char *rest = copy;
    const char *before = "";
    const char *here = strsep(&rest, "\n");
    for (; line > 0 && rest; line--) {
        before = here;
        here = strsep(&rest, "\n");
    }
    here += strspn(here, " ");
    const char *advice = *here == '\t'                  ? "; indent with spaces, and not with tabs"
                         : strncmp(here, "```", 3) == 0 ? "; remove the ``` around the settings"
                         : strstr(here, NO_BREAK_SPACE) ? "; this line has a no-break space"
                         : strstr(before, NO_BREAK_SPACE) ? "; the line above has a no-break space"
                                                          : "";
    free(copy);
    return advice;
}

static void complain_of_syntax(struct sources *sources, const char *path, struct slice text,
                               const yaml_parser_t *parser)
{
    if (parser->error == YAML_READER_ERROR)
        sources_complain(sources, "%s: byte %zu: %s; save it as UTF-8", path,
                         parser->problem_offset, parser->problem);
    else
        sources_complain(sources, "%s:%zu: not valid YAML: %s%s%s%s", path,
                         parser->problem_mark.line + 1, parser->problem, parser->context ? " " : "",
                         parser->context ? parser->context : "",
                         advise(text, parser->problem_mark.line));
}

void sources_read_yaml(struct sources *sources, const char *path, struct slice text)
{
    yaml_parser_t parser;
    yaml_document_t document;
    size_t line = 0;
    open_parser(&parser, text);
    const char *refusal =
        has_many_directives(text) ? "it has more than 1000 directives" : vet(&parser, &line);
    if (!refusal && !parser.error) {
        yaml_parser_delete(&parser);
        open_parser(&parser, text);
    }
    if (refusal) {
        sources_complain(sources, "%s:%zu: %s", path, line + 1, refusal);
    } else if (parser.error || !yaml_parser_load(&parser, &document)) {
        complain_of_syntax(sources, path, text, &parser);
    } else {
        struct walk walk = {sources, path, &document, SCOPE_PROCESS};
        const yaml_node_t *top = yaml_document_get_root_node(&document);
        if (top && top->type == YAML_MAPPING_NODE)
            read_top(&walk, top);
        else if (top && !is_null(top))
            complain(&walk, top, "", "expected settings, as lines of name: value");
        yaml_document_delete(&document);
    }
    yaml_parser_delete(&parser);
}

void sources_read_file(struct sources *sources, const char *path)
{
    char *text = memory_resize(NULL, MAX_FILE_SIZE + 1, 1);
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, MAX_FILE_SIZE + 1, file) : 0;
    if (!file || ferror(file))
        sources_complain(sources, "%s: %s", path, strerror(errno));
    else if (size > MAX_FILE_SIZE)
        sources_complain(sources, "%s: it is larger than 1 MiB", path);
    else
        sources_read_yaml(sources, path, (struct slice){text, size});
    if (file)
        fclose(file);
    free(text);
}
