/* The end of the pool, for people to glance at. */
#ifndef WSE_API_PAGE_LATEST_H
#define WSE_API_PAGE_LATEST_H

#include <jansson.h>

#include "manager/service.h"

/* The newest few events that the caller may read, newest first, each cut short. */
json_t *wse_api_latest_events(const wse_service *service, const wse_caller *caller);

#endif
