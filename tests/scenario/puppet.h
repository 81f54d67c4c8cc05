/* A producer for the exec plugin that says what the test tells it to, and keeps what it is told. */
#ifndef TESTS_SCENARIO_PUPPET_H
#define TESTS_SCENARIO_PUPPET_H

#include "tests/scenario/json_support.h"

typedef struct puppet puppet;

puppet *puppet_new(const char *source);
/* Its [source] section, with more keys. */
const char *puppet_settings(const puppet *self, const char *more);

/* One line, quoted as for post_json. */
#define puppet_say(self, ...) puppet_write((self), test_format("%s\n", QUOTED(__VA_ARGS__)))
void puppet_write(const puppet *self, const char *text);
void puppet_accept(const puppet *self, const json_t *request);
void puppet_reject(const puppet *self, const json_t *request, const char *reason);

/* Waits for the next request. */
json_t *puppet_next_request(puppet *self);
/* A list of rows as "target datastore filter, ...". */
const char *puppet_rows(const json_t *rows);
/* Kills it, and returns once the daemon has started it again. */
void puppet_crash(const puppet *self);

/* What GET /sources shows of one. */
json_t *source_view(const wse_rig *rig, const char *name);
bool source_is_available(const wse_rig *rig, const char *name);

#endif
