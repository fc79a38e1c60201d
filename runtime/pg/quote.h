/* Putting names and text into SQL, for the places where a parameter cannot go. Connections always
 * speak UTF-8, so this needs none, and plans can be made and tested without a server. */
#pragma once

#include "runtime/buffer.h"

void quote_add_name(struct buffer *out, const char *name);
/* Means the same whatever standard_conforming_strings is. */
void quote_add_literal(struct buffer *out, const char *text);
/* In dollar quotes with a tag that the text does not have: for code, which stays readable. */
void quote_add_dollars(struct buffer *out, const char *text);
/* The first two, for the caller to free. */
char *quote_name(const char *name);
char *quote_literal(const char *text);

/* An expression in brackets, then `after`, for the caller to free. It may end in a comment. */
char *quote_expression(const char *sql, const char *after);
