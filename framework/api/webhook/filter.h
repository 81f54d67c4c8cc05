#ifndef WSE_API_WEBHOOK_FILTER_H
#define WSE_API_WEBHOOK_FILTER_H

#include <jansson.h>

#include "core/filter/filter.h"

/* Reads a subscription's `filter` object. With NULL for it, there is no filter. */
wse_status wse_webhook_read_filter(const json_t *object, const wse_limits *limits,
                                   wse_filter **filter_r, wse_error *err);

#endif
