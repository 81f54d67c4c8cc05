/* A source whose events come from outside: `wsevent publish`, or POST /sources/NAME/events. */
#include <wse/plugin.h>

WSE_PLUGIN("inbox", NULL, .takes_publications = true);
