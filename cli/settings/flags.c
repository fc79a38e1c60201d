#include "cli/settings/sources.h"

#include "cli/settings/values.h"

#include <getopt.h>

#define WORD 1
#define FIRST_LONG 256

/* For getopt_long(): a flag's `val` is FIRST_LONG, plus twice its option's index, plus 1 for "no-".
 */
struct flags {
    struct option *longs;
    size_t count;
    struct list names;
    struct buffer letters;
};

static void add_flag(struct flags *flags, const char *prefix, const struct option_spec *option,
                     int argument)
{
    char *flag = option_flag(option);
    *APPEND(flags->names.items, flags->names.count) = memory_format("--%s%s", prefix, flag);
    free(flag);
    *APPEND(flags->longs, flags->count) =
        (struct option){flags->names.items[flags->names.count - 1] + 2, argument, NULL,
                        FIRST_LONG + 2 * (int)(option - OPTIONS) + (*prefix != '\0')};
}

static void list_flags(struct flags *flags, const char *command)
{
    buffer_add_text(&flags->letters, "-:");
    for (const struct option_spec *option = OPTIONS; option < OPTIONS + OPTION_COUNT_ALL;
         option++) {
        if (option_for_flag(option->name, command) != option)
            continue;
        bool boolean = option->type == OPTION_BOOL;
        add_flag(flags, "", option, boolean ? optional_argument : required_argument);
        if (boolean && option->scope != SCOPE_COMMAND)
            add_flag(flags, "no-", option, no_argument);
        if (option->letter)
            buffer_format(&flags->letters, boolean ? "%c" : "%c:", option->letter);
    }
    (void)APPEND(flags->longs, flags->count);
}

static const struct option_spec *option_of(int code)
{
    for (size_t i = 0; code < FIRST_LONG && i < OPTION_COUNT_ALL; i++)
        if (OPTIONS[i].letter == code)
            return &OPTIONS[i];
    return code < FIRST_LONG ? NULL : &OPTIONS[(code - FIRST_LONG) / 2];
}

static void take_flag(struct sources *sources, int code, const char *written, const char *next)
{
    const struct option_spec *option = option_of(code);
    const char *value = optarg;
    bool ignored;
    if (code >= FIRST_LONG && (code - FIRST_LONG) % 2) {
        value = "false";
    } else if (!value && option->scope != SCOPE_COMMAND && next && value_bool(next, &ignored)) {
        value = next;
        optind++;
    }
    sources_add_written(sources, option, RANK_FLAG, value ? value : "true", written);
}

void sources_read_flags(struct sources *sources, int argc, char **argv, struct list *words)
{
    struct flags flags = {0};
    list_flags(&flags, argv[0]);
    optind = 0;
    for (int at = 1, code;
         (code = getopt_long(argc, argv, buffer_text(&flags.letters), flags.longs, NULL)) != -1;
         at = optind) {
        bool is_long = strncmp(argv[at], "--", 2) == 0;
        char *written =
            memory_copy(argv[at], is_long ? strcspn(argv[at], "=") : strnlen(argv[at], 2));
        const char *next = optind < argc ? argv[optind] : NULL;
        if (code == WORD) {
            list_add(words, optarg);
        } else if (code == ':') {
            sources_complain(sources, "%s needs a value", written);
        } else if (code != '?' && (!is_long || list_has(&flags.names, written))) {
            take_flag(sources, code, written, next);
        } else {
            /* Abbreviations count as unknown: the next release's flags could make them ambiguous.
             */
            struct list candidates = {0};
            for (size_t i = 0; i < flags.names.count; i++)
                list_add(&candidates, flags.names.items[i]);
            sources_unknown(sources, "", "flag", written, &candidates);
            optind +=
                code == '?' && optind == at + 1 && next && *next != '-' && !strchr(argv[at], '=');
        }
        free(written);
    }
    while (optind < argc)
        list_add(words, argv[optind++]);
    free(flags.longs);
    list_free(&flags.names);
    buffer_free(&flags.letters);
}
