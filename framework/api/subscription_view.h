/* A subscription as JSON. No view holds a secret, or the query or user of a sink's URL. */
#ifndef WSE_API_SUBSCRIPTION_VIEW_H
#define WSE_API_SUBSCRIPTION_VIEW_H

#include <jansson.h>

#include "manager/service.h"

/* From memory alone, for listings. */
json_t *wse_api_subscription_summary(wse_feed *feed);
/* The summary and more. It may read the pool, to count every waiting event. */
json_t *wse_api_subscription_detail(const wse_service *service, wse_feed *feed);
/* What a subscriber is told when it subscribes or renews. */
json_t *wse_api_subscription_grant(const wse_service *service, wse_feed *feed);

#endif
