#ifndef WSE_CORE_JSON_PREDICATES_H
#define WSE_CORE_JSON_PREDICATES_H

#include <jansson.h>

#include "core/predicates.h"

/* Adds a list of {"targets", "datastore", "datastore-xpath-filter"}. A refusal names the field. */
wse_status wse_predicates_read_json(const json_t *list, wse_predicates *predicates, wse_error *err);

#endif
