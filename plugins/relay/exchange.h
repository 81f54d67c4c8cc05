/* One SOAP request to upstream, and its reply. */
#ifndef RELAY_EXCHANGE_H
#define RELAY_EXCHANGE_H

#include <libxml/tree.h>

#include "fetcher.h"

/* Valid during the callback. Unless `err` is WSE_OK, the nodes may be NULL. */
typedef struct {
	/*
	 * WSE_TIMED_OUT: an idle Pull. WSE_EXPIRED: a bookmark that upstream cannot use.
	 * WSE_UNSUPPORTED: a feature that it lacks. WSE_NOT_FOUND: a source or subscription that it
	 * does not know. Else WSE_UNAVAILABLE.
	 */
	wse_error err;
	xmlNode *header;
	xmlNode *content;
} soap_reply;

typedef void reply_handler(void *arg, const soap_reply *reply);

/* A way to upstream, for one request at a time. Its owner sets the first two fields. */
typedef struct {
	wse_plugin *plugin;
	fetcher *fetcher;
	reply_handler *handler; /* NULL while no request is under way */
	void *arg;
} channel;

/*
 * Takes the request, which upstream was told it may hold for `wait` ms. It goes to the configured
 * URL whatever its wsa:To says, so that the credentials go nowhere else.
 */
void channel_send(channel *self, char *request, int64_t wait, reply_handler *handler, void *arg);
void channel_cancel(channel *self);

#endif
