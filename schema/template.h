/* Text with {name} in it. This is the one syntax for placeholders: in our statements and pages, in
 * the topics and keys that users give, and in pgcrier.fill(), which does in the server what
 * template_fill() does here. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/error.h"
#include "runtime/list.h"

/* A copy of our own `pattern`, for the caller to free, with each {name} replaced by that part. What
 * is put in is not looked at again, and braces around anything else stay. */
char *template_fill(const char *pattern, const struct pairs *parts);

struct template_part {
    char *text;
    bool is_column;
};

struct template
{
    struct template_part *parts;
    size_t count;
};

/* In a capture's templates, these come before a captured column and a setting of the writer. */
#define TEMPLATE_STATE "state."
#define TEMPLATE_CONTEXT "context."

/* Splits a user's template, whose names are columns and in which {{ and }} stand for braces. Free
 * the template whether or not this succeeds. */
bool template_parse(struct template *template, const char *text, struct error *error);
void template_free(struct template *template);
/* The rest of the part's name, if it is a placeholder that starts so; else NULL. */
const char *template_name_after(const struct template_part *part, const char *prefix);
/* A header's value is a template, or one name without braces. This is the template, to be freed. */
char *template_of_header(const char *value);
/* The whole text, if it names no column; else NULL. */
const char *template_constant(const struct template *template);
/* Whether its own text can be part of a topic's name. */
bool template_suits_topic(const struct template *template, bool (*allows)(struct slice name));
