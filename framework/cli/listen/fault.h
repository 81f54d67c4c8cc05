#ifndef WSE_CLI_LISTEN_FAULT_H
#define WSE_CLI_LISTEN_FAULT_H

#include "base/xml.h"
#include "cli/client.h"

/*
 * Fails, with the statuses of subscriber.h, unless it is a normal reply. The document, which may be
 * NULL, is the caller's either way.
 */
wse_status cli_read_reply(const cli_response *response, xmlDoc **reply_r, wse_error *err);

#endif
