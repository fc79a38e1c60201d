/* Text with {column} in it, as topics and keys are given. {{ and }} stand for braces. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/error.h"

struct template_part {
    char *text;
    bool is_column;
};

struct template
{
    struct template_part *parts;
    size_t count;
};

/* Free the template whether or not this succeeds. */
bool template_parse(struct template *template, const char *text, struct error *error);
void template_free(struct template *template);
/* The whole text, if it names no column; else NULL. */
const char *template_constant(const struct template *template);
/* Whether its own text can be part of a topic's name. */
bool template_suits_topic(const struct template *template);
