/* Headless Chromium with one tab, driven over its DevTools pipe. It resolves no name, so it reaches
 * only 127.0.0.1. */
#pragma once

#include "support/system.h"

struct browser {
    struct process *process;
    int requests, answers; /* the pipes */
    int last_id;
    const char *session;
};

/* `process` gets the browser's own, so that its owner can end it if the test fails. */
struct browser browser_open(const char *folder, struct process *process);
void browser_close(struct browser *browser);

/* It does not wait for the page. */
void browser_go(struct browser *browser, int port, const char *path);
/* A JavaScript expression's value as text. It is empty if the expression fails, as while a page
 * loads. */
const char *browser_value(struct browser *browser, const char *expression);
bool browser_holds(struct browser *browser, const char *condition);
/* Types into the first element that the selector finds, in place of what it holds. */
void browser_type(struct browser *browser, const char *selector, const char *typed);
