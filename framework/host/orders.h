/* Changes of demand, on their way from the table to a plugin's handler. */
#ifndef WSE_HOST_ORDERS_H
#define WSE_HOST_ORDERS_H

#include <wse/plugin.h>

typedef struct wse_orders wse_orders;

wse_orders *wse_orders_new(wse_plugin *plugin);
/* On the loop: gives the handler those that wait. */
void wse_orders_hand_over(wse_orders *orders);
/* On the loop: the plugin is asked no more. */
void wse_orders_end(wse_orders *orders);
void wse_orders_free(wse_orders **orders);

#endif
