/* The status page, in a real browser. */
#include "scenarios/world.h"

#include "support/browser.h"

#define MARKUP "<img src=x onerror=\"document.title=1\">{tables}"
#define NAMES "[...document.querySelectorAll('main h2 a, main td a')].map(a => a.text).join()"

static const char *text_of(struct browser *browser, const char *selector)
{
    return browser_value(browser, text("document.querySelector(`%s`).innerText", selector));
}

static const char *card_of(struct browser *browser, const char *table)
{
    return text_of(browser, text(".card:has(a[href^='?table=public.%s'])", table));
}

static void click(struct browser *browser, const char *selector)
{
    require(browser_holds(browser, text("document.querySelector(`%s`).click() ?? true", selector)),
            "the page has no %s", selector);
}

static bool is_loaded(struct browser *browser)
{
    return browser_holds(browser, "document.readyState == 'complete'");
}

static bool shows(struct browser *browser, const char *names)
{
    return strcmp(browser_value(browser, NAMES), names) == 0 && is_loaded(browser);
}

/* The healthy outbox is declared first. Each of the others has a trouble of its own. */
static void stage_troubles(struct world *w)
{
    create_topic(w, "@T", 1, "");
    create_topic(w, "@T-junk", 1, "");
    sql(w, "CREATE TABLE orders (id int PRIMARY KEY, note text); INSERT INTO orders VALUES (1)");
    configure(w, text("topic: '@T'\noutboxes:\n"
                      "- {table: '\"<b>''&fine\"', layout: events}\n"
                      "- {table: outbox, layout: events}\n"
                      "- {table: changes, entity: {capture: orders}}\n"
                      "- {table: hooks, layout: events, sink: webhook, webhook: {url: "
                      "'http://127.0.0.1:%d/hush'}}\n"
                      "inboxes: [{table: inbox, topics: ['@T-junk']}]\n"
                      "mirrors: [{table: copy, topic: '@T-junk'}]",
                      port_take()));
    command(w, 0, "migrate");
    sql(w, "INSERT INTO outbox (key, payload, headers) VALUES ('" MARKUP "', '1', '[]');"
           "INSERT INTO hooks (payload) VALUES ('1'); ALTER TABLE orders RENAME note TO remark");
    rd_kafka_t *producer = client_new(RD_KAFKA_PRODUCER, w->brokers, "");
    topic_produce(producer, expand(w, "@T-junk"), MARKUP, slice_of("1"), "");
    rd_kafka_flush(producer, PATIENCE_MS);
    rd_kafka_destroy(producer);
}

SCENARIO(the_status_page_puts_each_trouble_first_with_its_cause_and_text_stays_text)
{
    int port = port_take();
    stage_troubles(w);
    struct process *sidecar = start(w, text("run --http 127.0.0.1:%d", port));
    await(holds(w, "EXISTS (TABLE inbox)"));
    sql(w, "SELECT pgcrier.inbox_dead('inbox', id, claim_token) FROM pgcrier.inbox_claim('inbox')");
    struct browser browser = browser_open(w->folder, &w->helper);
    browser_go(&browser, port, "/");
    const char *others = expand(w, "public.changes,public.outbox,public.inbox from @T-junk");
    await(shows(&browser, text("public.hooks,public.copy,%s,public.\"<b>'&fine\"", others)));
    assert_has(card_of(&browser, "hooks"), "outbox to webhook");
    assert_has(card_of(&browser, "hooks"), "cannot reach the webhook");
    assert_has(card_of(&browser, "copy"), "is stopped at offset 0, key " MARKUP);
    assert_has(card_of(&browser, "changes"), "capture of orders to Kafka");
    assert_has(card_of(&browser, "changes"), "its capture has a gap");
    assert_has(card_of(&browser, "outbox"), MARKUP);
    assert_has(card_of(&browser, "inbox"), "pgcrier inbox list");
    assert_string_equal(text_of(&browser, "nav"), "6 tables\nstalled: 2\ngap: 1\nquarantined: 1\n"
                                                  "dead messages: 1\nok: 1");
    assert_true(browser_holds(&browser, "document.title == 'pgcrier' && "
                                        "!document.querySelector('img, h2 b')"));
    assert_lacks(http_get(port, "/").body, "hush");

    click(&browser, ".card:last-child h2 a");
    await(shows(&browser, "public.\"<b>'&fine\""));
    browser_go(&browser, port, "/?q=%22%3E%3Cimg%20src=x");
    await(is_loaded(&browser) &&
          browser_holds(&browser, "document.querySelector('input').value == '\"><img src=x'"));
    assert_false(browser_holds(&browser, "document.querySelector('img')"));

    /* The page follows by itself, and leaves the filter and the keyboard where they are. */
    browser_type(&browser, "input", "QUARANTINED");
    await(shows(&browser, "public.outbox"));
    sql(w, "SELECT pgcrier.discard('outbox')");
    await(strstr(text_of(&browser, "main"), "No table matches."));
    assert_true(browser_holds(&browser, "document.activeElement.value == 'QUARANTINED'"));
    assert_true(browser_holds(&browser, "document.getElementById('lost').hidden"));
    process_end(sidecar, SIGKILL);
    await(browser_holds(&browser, "!document.getElementById('lost').hidden"));
    browser_close(&browser);
}

/* Declares tables that do not exist, after one that does. */
static void configure_many(struct world *w, int count)
{
    struct buffer yaml = {0};
    buffer_add_text(&yaml, "sink: stdout\nauto_migrate: false\noutboxes:\n- {table: fine}\n");
    for (int i = 0; i < count; i++)
        buffer_format(&yaml, "- {table: t%03d}\n", i);
    configure(w, keep(buffer_take(&yaml)));
}

/* Without a database the page is there at once, whereas inspecting so many tables takes seconds. */
SCENARIO(the_status_page_stays_small_with_a_thousand_tables)
{
    int port = port_take();
    configure_many(w, 1000);
    postgres_stop(&w->postgres);
    start(w, text("run --http 127.0.0.1:%d", port));
    await(strstr(http_get(port, "/").body, "unknown: 1001<"));
    assert_in_range(strlen(http_get(port, "/").body), 1, 32 * 1024);
    assert_has(http_get(port, "/?page=99999999999999999999").body, "1001 to 1001 of 1001");
    assert_has(http_get(port, "/?page=-1&state&q").body, "1 to 50 of 1001");
    assert_has(http_get(port, "/?q=T777").body, ">public.t777<");
}

SCENARIO(the_status_pages_filter_and_links_reach_each_of_many_tables)
{
    int port = port_take();
    configure_many(w, 0);
    command(w, 0, "migrate");
    configure_many(w, 110);
    start(w, text("run --http 127.0.0.1:%d", port));
    struct browser browser = browser_open(w->folder, &w->helper);
    await(strstr(http_get(port, "/").body, "ok: 1<"));
    browser_go(&browser, port, "/");
    await(strstr(text_of(&browser, "footer"), "1 to 50 of 111 ") && is_loaded(&browser));
    assert_string_equal(text_of(&browser, "nav"), "111 tables\nstalled: 110\nok: 1");
    assert_int_equal(count_of(browser_value(&browser, NAMES), "public.t0"), 50);
    browser_type(&browser, "input", "t0");
    await(strstr(text_of(&browser, "footer"), "1 to 50 of 100 "));
    click(&browser, "a[rel=next]");
    await(strstr(text_of(&browser, "footer"), "51 to 100 of 100 "));
    click(&browser, "a[href='?table=public.t077']");
    await(shows(&browser, "public.t077") && strstr(card_of(&browser, "t077"), "migration is due"));
    click(&browser, "a[href='?state=ok']");
    await(shows(&browser, "public.fine"));
    browser_close(&browser);
}
