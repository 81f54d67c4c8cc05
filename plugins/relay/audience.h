/* The targets that are in demand here, and telling them all of events that are missing. */
#ifndef RELAY_AUDIENCE_H
#define RELAY_AUDIENCE_H

#include <wse/plugin.h>

typedef struct {
	wse_plugin *plugin;
	struct target *targets; /* NULL while nobody subscribes */
} audience;

void audience_follow(audience *self, const wse_demand *demand);
void audience_clear(audience *self);

/*
 * Logs that events are missing, and adds a Gap that says so. If their subject is not known, NULL,
 * it adds enough of them for every target to match one.
 */
void audience_add_gap(const audience *self, wse_batch *batch, const char *subject,
                      const char *format, ...) __attribute__((format(printf, 4, 5)));

#endif
