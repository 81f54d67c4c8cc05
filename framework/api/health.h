#ifndef WSE_API_HEALTH_H
#define WSE_API_HEALTH_H

#include "manager/service.h"

/* Checks each part of the daemon. `cause` is NULL for one that is well. */
void wse_api_check_parts(const wse_service *service,
                         void (*visit)(const char *part, const char *cause, void *arg), void *arg);

#endif
