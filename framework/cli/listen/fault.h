#ifndef WSE_CLI_LISTEN_FAULT_H
#define WSE_CLI_LISTEN_FAULT_H

#include "base/xml.h"

/* Fails, with the statuses of subscriber.h, unless it is a normal reply. `envelope` may be NULL. */
wse_status cli_check_reply(long http_status, const xmlNode *envelope, wse_error *err);

#endif
