/* The JSON front end. */
#ifndef WSE_API_H
#define WSE_API_H

#include "manager/service.h"

/* Ends with NULL. */
extern const wse_dialect *const wse_api_dialects[];

/* Adds its routes to service->http. The service is borrowed. */
void wse_api_add_routes(wse_service *service);

#endif
