/* The links between the pages of the manual. */
#include "support/manual.h"

#include <ctype.h>
#include <glob.h>
#include <unistd.h>

/* A heading's anchor, as GitHub makes it. */
static const char *anchor_of(const char *heading)
{
    struct buffer anchor = {0};
    for (const char *c = heading + strspn(heading, "# "); *c && *c != '\n'; c++)
        if (isalnum((unsigned char)*c) || strchr(" -_", *c))
            buffer_add_char(&anchor, *c == ' ' ? '-' : (char)tolower((unsigned char)*c));
    return keep(buffer_take(&anchor));
}

static bool has_anchor(const char *path, const char *anchor)
{
    const char *prose = text("\n%s", manual_read(path).prose);
    for (const char *heading = prose; (heading = strstr(heading, "\n#")); heading++)
        if (strcmp(anchor_of(heading + 1), anchor) == 0)
            return true;
    return false;
}

static bool resolves(const char *from, const char *link)
{
    if (strstr(link, "://"))
        return true;
    int length = (int)strcspn(link, "#");
    int folder = strchr(from, '/') ? (int)(strrchr(from, '/') + 1 - from) : 0;
    const char *path = length ? text("%.*s%.*s", folder, from, length, link) : from;
    return access(text(SOURCE_DIR "/%s", path), F_OK) == 0 &&
           (!link[length] || has_anchor(path, link + length + 1));
}

TEST(every_link_of_the_manual_resolves_and_the_readme_lists_every_page)
{
    glob_t pages;
    assert_int_equal(glob(SOURCE_DIR "/{,docs/}*.md", GLOB_BRACE, NULL, &pages), 0);
    const char *readme = manual_read("README.md").prose;
    const char *faults = "";
    size_t links = 0;
    for (size_t i = 0; i < pages.gl_pathc; i++) {
        const char *path = text("%s", pages.gl_pathv[i] + strlen(SOURCE_DIR "/"));
        if (strchr(path, '/') && !strstr(readme, text("](%s)", path)))
            faults = text("%sREADME.md does not list %s\n", faults, path);
        for (const char *at = manual_read(path).prose; (at = strstr(at, "](")); at++, links++) {
            const char *link = text("%.*s", (int)strcspn(at + 2, ")"), at + 2);
            if (!resolves(path, link))
                faults = text("%s%s: %s leads nowhere\n", faults, path, link);
        }
    }
    globfree(&pages);
    require(!*faults, "%s", faults);
    assert_in_range(links, 100, 10000);
    assert_false(resolves("docs/events.md", "glossary.md#nothing"));
    assert_false(resolves("docs/events.md", "README.md"));
}

TEST(output_matches_what_a_page_shows_only_line_for_line)
{
    assert_true(manual_matches("a … z\n b\n", "a 1 z 2 z  \n b \n\n"));
    assert_false(manual_matches("a … z\n", "a 1\n2 z\n"));
    assert_false(manual_matches("a\n", "a\nb\n"));
    assert_false(manual_matches("a\nb\n", "a\n"));
    assert_false(manual_matches("a b\n", "a  b\n"));
}
