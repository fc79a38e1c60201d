#include "cli/check/findings.h"

#include "runtime/text.h"

#include <stdarg.h>

static void add_member(struct findings *findings, const char *name, const char *safe)
{
    buffer_format(&findings->json, ",\"%s\":", name);
    text_add_json(&findings->json, slice_of(safe));
}

void findings_add(struct findings *findings, enum grade grade, const char *subject, const char *fix,
                  const char *format, ...)
{
    static const char *const NAMES[] = {"ok", "warning", "failed"};
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    struct log *log = findings->invocation->log;
    char *safe[] = {log_redact(log, subject), log_redact(log, message),
                    log_redact(log, fix && grade != GRADE_OK ? fix : "")};
    findings->worst = grade > findings->worst ? grade : findings->worst;
    if (findings->invocation->settings->arguments.json) {
        buffer_separate(&findings->json, ",");
        buffer_format(&findings->json, "{\"status\":\"%s\"", NAMES[grade]);
        add_member(findings, "check", safe[0]);
        add_member(findings, "message", safe[1]);
        if (*safe[2])
            add_member(findings, "fix", safe[2]);
        buffer_add_char(&findings->json, '}');
    } else {
        printf("%-9s%s: %s\n", grade == GRADE_FAILED ? "FAILED" : NAMES[grade], safe[0], safe[1]);
        if (*safe[2])
            printf("         fix: %s\n", safe[2]);
        fflush(stdout);
    }
    for (size_t i = 0; i < COUNT_OF(safe); i++)
        free(safe[i]);
}

void findings_fail(struct findings *findings, const char *subject, const struct error *error,
                   const char *otherwise)
{
    findings_add(findings, GRADE_FAILED, subject, *error->hint ? error->hint : otherwise, "%s",
                 error->message);
}
