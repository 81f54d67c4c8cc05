/* Pull points. Each is a queue, and its one address is that queue's write end. */
#ifndef WSE_SOAP_WSN_PULL_POINT_H
#define WSE_SOAP_WSN_PULL_POINT_H

#include "soap/call.h"

extern const wse_operation wse_wsn_create_pull_point, wse_wsn_get_messages,
	wse_wsn_destroy_pull_point, wse_wsn_notify;

#endif
