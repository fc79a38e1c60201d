#include "cli/help.h"

#include "cli/settings/options.h"

#define WIDTH 100
#define INDENT 34
#define TAGLINE "publishes PostgreSQL outbox tables to Kafka, webhooks, NATS and RabbitMQ"

enum style { PLAIN, MAN, MARKDOWN };

static const char *const SCOPE_TITLES[SCOPE_COUNT] = {
    [SCOPE_PROCESS] = "Settings of the process",
    [SCOPE_OUTBOX] = "Settings of an outbox",
    [SCOPE_INBOX] = "Settings of an inbox, in the file",
    [SCOPE_MIRROR] = "Settings of a mirror, in the file"};

static const char SOURCES[] =
    "A setting such as poll_interval is also the flag --poll-interval and the variable "
    "PGCRIER_POLL_INTERVAL. Flags beat the environment, which beats the file. An outbox's settings "
    "at the top of the file are defaults for every outbox; as flags or variables they apply to "
    "all.";
static const char FILE_SHAPE[] = "database_url: postgresql://app@db/shop\n"
                                 "brokers: kafka:9092\n"
                                 "kafka: {security.protocol: SSL}\n"
                                 "retention: 3d\n"
                                 "outboxes:\n"
                                 "  - table: outbox\n"
                                 "    layout: events\n"
                                 "  - table: orders_outbox\n"
                                 "    entity: {capture: orders}\n"
                                 "inboxes:\n"
                                 "  - {table: inbox, topics: [payments]}\n"
                                 "mirrors:\n"
                                 "  - {table: reporting.orders, topic: orders}\n";
static const char FILE_LIMITS[] =
    "The file is YAML in UTF-8, and a dot in a setting's name nests. It may have 1 MiB, 10,000 "
    "tables and 1,000 aliases. A map may have 2,000 names, and a list 10,000 entries. All maps and "
    "lists "
    "together may have 200,000 values, where a default counts once for each outbox.";
static const char STATUSES[] =
    "0 fine, 1 the work failed or a check found a fault, 2 wrong usage or settings.";

static void print_wrapped(const char *text, int column, int indent)
{
    while (*text) {
        int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", length, text);
        text += length;
        if (*text == '\n')
            column = printf("\n%*s", indent, "") - 1;
        text += *text != '\0';
    }
    putchar('\n');
}

static void print_text(enum style style, const char *text)
{
    if (style != MAN) {
        print_wrapped(text, 0, 0);
        return;
    }
    for (fputs("\\&", stdout); *text; text++)
        printf(*text == '-' ? "\\-" : *text == '\n' ? "\n.br\n\\&" : "%c", *text);
    putchar('\n');
}

static void print_heading(enum style style, const char *title)
{
    printf(style == MAN ? ".SH %s\n" : style == MARKDOWN ? "\n## %s\n\n" : "\n%s:\n", title);
}

static void add_value(struct buffer *out, const struct option_spec *option, const char *between)
{
    static const char *const NAMES[] = {
        [OPTION_TEXT] = "TEXT",         [OPTION_BOOL] = "BOOL",     [OPTION_COUNT] = "N",
        [OPTION_DURATION] = "DURATION", [OPTION_SIZE] = "SIZE",     [OPTION_REAL] = "NUMBER",
        [OPTION_TABLE] = "TABLE",       [OPTION_MAP] = "NAME=VALUE"};
    for (size_t i = 0; option->choices && option->choices[i]; i++)
        buffer_format(out, "%s%s", i ? between : "", option->choices[i]);
    if (!option->choices)
        buffer_add_text(out, option->value ? option->value : NAMES[option->type]);
}

static void print_option(enum style style, const struct option_spec *option)
{
    bool has_flag = option->scope <= SCOPE_COMMAND;
    struct buffer head = {0};
    struct buffer body = {0};
    if (option->scope != SCOPE_COMMAND && (style == MARKDOWN || !has_flag)) {
        buffer_add_text(&head, option->name);
    } else {
        char *flag = option_flag(option);
        if (option->letter)
            buffer_format(&head, "-%c, ", option->letter);
        buffer_format(&head, "--%s", flag);
        free(flag);
    }
    struct buffer value = {0};
    if (option->type != OPTION_BOOL || option->scope != SCOPE_COMMAND)
        add_value(&value, option, style == MARKDOWN ? ", " : "|");
    if (option->layouts)
        buffer_format(&body, "Layout %s. ", option_layout(option));
    if (option->sinks)
        buffer_format(&body, "Sink %s. ", option_sink(option));
    buffer_add_text(&body, option->help);
    if (style == MARKDOWN) {
        printf("| `%s` | %s | %s | %s |\n", buffer_text(&head), buffer_text(&value),
               option->initial ? option->initial : "", buffer_text(&body));
    } else {
        buffer_format(&head, " %s", buffer_text(&value));
        if (option->initial)
            buffer_format(&body, " Default: %s.", option->initial);
    }
    if (style == MAN) {
        printf(".TP\n.B ");
        print_text(style, buffer_text(&head));
        print_text(style, buffer_text(&body));
    } else if (style == PLAIN) {
        printf(head.size + 3 > INDENT ? "  %s\n%*s" : "  %s%*s", buffer_text(&head),
               head.size + 3 > INDENT ? INDENT : INDENT - 2 - (int)head.size, "");
        print_wrapped(buffer_text(&body), INDENT, INDENT);
    }
    buffer_free(&value);
    buffer_free(&head);
    buffer_free(&body);
}

/* `command` is NULL for settings. */
static void print_options(enum style style, enum option_scope scope, const char *command)
{
    bool any = false;
    for (const struct option_spec *option = OPTIONS; option < OPTIONS + OPTION_COUNT_ALL;
         option++) {
        if (option->scope != scope ||
            (command && (!option->commands || !option_is_for(option, command))))
            continue;
        if (!any && style != MAN)
            printf("%s%s", command ? "\n" : "",
                   style == MARKDOWN ? "| Name | Value | Default | Meaning |\n|---|---|---|---|\n"
                                     : "");
        any = true;
        print_option(style, option);
    }
}

static void print_settings(enum style style)
{
    for (size_t scope = 0; scope < SCOPE_COUNT; scope++) {
        if (SCOPE_TITLES[scope]) {
            print_heading(style, SCOPE_TITLES[scope]);
            print_options(style, (enum option_scope)scope, NULL);
        }
    }
}

static void print_command(enum style style, const struct command *command)
{
    printf(style == MAN        ? ".SS pgcrier %s%s%s\n"
           : style == MARKDOWN ? "\n### `pgcrier %s%s%s`\n\n"
                               : "Usage: pgcrier %s%s%s [FLAGS]\n\n",
           command->name, command->operands ? " " : "", command->operands ? command->operands : "");
    print_text(style, command->details);
    print_options(style, SCOPE_COMMAND, command->name);
}

void help_print_command(const struct command *command)
{
    print_command(PLAIN, command);
    if (command->needs & NEEDS_TABLES) {
        print_settings(PLAIN);
        putchar('\n');
        print_text(PLAIN, SOURCES);
        return;
    }
    static const char *const COMMON[] = {"config", "database_url", "table"};
    putchar('\n');
    for (size_t i = 0; i < COUNT_OF(COMMON); i++)
        print_option(PLAIN, option_for_flag(COMMON[i], command->name));
    puts("\npgcrier help settings lists the others.");
}

static void print_overview(void)
{
    puts("pgcrier " TAGLINE ".\n\nUsage: pgcrier COMMAND [FLAGS]\n\n"
         "  pgcrier run --database-url postgresql://app@db/shop --brokers kafka:9092 --table "
         "orders_outbox");
    print_heading(PLAIN, "Commands");
    for (const struct command *const *command = COMMANDS; *command; command++)
        printf("  %-12s%s\n", (*command)->name, (*command)->summary);
    printf("\npgcrier COMMAND --help describes one, and pgcrier --version prints the "
           "versions.\nExit status: %s\n",
           STATUSES);
    print_settings(PLAIN);
    putchar('\n');
    print_text(PLAIN, SOURCES);
}

static void print_manual(enum style style)
{
    puts(style == MAN ? ".TH PGCRIER 1 \"\" \"pgcrier " PGCRIER_VERSION
                        "\"\n.SH NAME\npgcrier \\- " TAGLINE
                        "\n.SH SYNOPSIS\n.B pgcrier\nCOMMAND [FLAGS]\n.SH DESCRIPTION"
                      : "# Commands and settings\n\n<!-- Made by: pgcrier help markdown -->\n");
    print_text(style, SOURCES);
    print_heading(style, "The file");
    printf(style == MAN ? ".EX\n%s.EE\n.PP\n" : "```yaml\n%s```\n\n", FILE_SHAPE);
    print_text(style, FILE_LIMITS);
    print_heading(style, "Exit status");
    print_text(style, STATUSES);
    printf(style == MAN ? ".SH Commands\n" : "\n## Commands\n");
    for (const struct command *const *command = COMMANDS; *command; command++)
        print_command(style, *command);
    print_settings(style);
}

static void print_completion(void)
{
    puts("# Made by: pgcrier help bash\n_pgcrier() {\n    local words=\n    case "
         "${COMP_WORDS[COMP_CWORD - 1]} in");
    for (const struct option_spec *option = OPTIONS; option < OPTIONS + OPTION_COUNT_ALL;
         option++) {
        bool file = option->value && strcmp(option->value, "FILE") == 0;
        if ((!option->choices && !file) || option_for_flag(option->name, "") != option)
            continue;
        char *flag = option_flag(option);
        struct buffer choices = {0};
        /* Without words, bash offers files. */
        if (!file)
            add_value(&choices, option, " ");
        if (option->letter)
            printf("    -%c) words='%s' ;;\n", option->letter, buffer_text(&choices));
        printf("    --%s) words='%s' ;;\n", flag, buffer_text(&choices));
        buffer_free(&choices);
        free(flag);
    }
    printf("    *) case $COMP_CWORD:${COMP_WORDS[1]} in\n        1:*) words='help");
    for (const struct command *const *command = COMMANDS; *command; command++)
        printf(" %s", (*command)->name);
    for (const struct command *const *command = COMMANDS; *command; command++) {
        printf("' ;;\n        *:%s) words='%s", (*command)->name,
               (*command)->verbs ? (*command)->verbs : "");
        for (const struct option_spec *option = OPTIONS; option < OPTIONS + OPTION_COUNT_ALL;
             option++) {
            char *flag = option_flag(option);
            if (option_for_flag(flag, (*command)->name) == option)
                printf(" --%s", flag);
            free(flag);
        }
    }
    puts("' ;;\n        esac ;;\n    esac\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- "
         "\"${COMP_WORDS[COMP_CWORD]}\")\n}\n"
         "complete -o default -F _pgcrier pgcrier");
}

bool help_print(const char *topic)
{
    const struct command *const *command = COMMANDS;
    while (topic && *command && strcmp((*command)->name, topic) != 0)
        command++;
    if (!topic || strcmp(topic, "settings") == 0)
        print_overview();
    else if (*command)
        help_print_command(*command);
    else if (strcmp(topic, "man") == 0 || strcmp(topic, "markdown") == 0)
        print_manual(strcmp(topic, "man") == 0 ? MAN : MARKDOWN);
    else if (strcmp(topic, "bash") == 0)
        print_completion();
    else
        return fputs("pgcrier: help takes a command, man, markdown or bash\n", stderr) < 0;
    return true;
}

void help_print_version(void)
{
    printf("pgcrier " PGCRIER_VERSION " (libpq %d.%d, librdkafka %s, libuv %s)\n",
           PQlibVersion() / 10000, PQlibVersion() % 10000, rd_kafka_version_str(),
           uv_version_string());
}
