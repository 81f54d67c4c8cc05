/* The JSON front end. */
#ifndef WSE_API_H
#define WSE_API_H

#include "manager/service.h"

/* Adds its routes to service->http. The service is borrowed. */
void wse_api_add_routes(wse_service *service);

#endif
