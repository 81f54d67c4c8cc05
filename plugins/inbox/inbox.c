/* A source whose events come from outside: `wsevent publish`, or POST /sources/NAME/events. */
#include <wse/plugin.h>

// NOLINTNEXTLINE(bugprone-sizeof-expression): NULL is smaller than an option, so it counts as none
WSE_PLUGIN("inbox", NULL, .takes_publications = true);
