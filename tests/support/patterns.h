/* Patterns, and what both template_fill() and pgcrier.fill() must make of them when the part a is
 * "<{ab}>", ab is empty, and é is "}". */
#pragma once

static const char *const FILLED_PATTERNS[][2] = {
    {"", ""},
    {"{a}{a}", "<{ab}><{ab}>"},
    {"x{ab}y{é}z", "xy}z"},
    {"{{a}}", "{<{ab}>}"},
    {"'{}' {b} {a {", "'{}' {b} {a {"},
    {"a} {a{ab}}", "a} {a}"},
};
