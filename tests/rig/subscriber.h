/* A WS-Management subscriber. A test states only the arguments that matter to it. */
#ifndef TESTS_RIG_SUBSCRIBER_H
#define TESTS_RIG_SUBSCRIBER_H

#include "tests/rig/client.h"
#include "tests/rig/sink.h"

#define RIG_PUSH_WITH_ACK RIG_WSMAN "/PushWithAck"
#define RIG_EVENTS RIG_WSMAN "/Events"
#define RIG_PULL RIG_WSMAN "/Pull"
#define RIG_EARLIEST RIG_WSMAN "/bookmark/earliest"
#define RIG_HEARTBEAT RIG_WSMAN "/Heartbeat"
#define RIG_DROPPED RIG_WSMAN "/DroppedEvents"
#define RIG_SUBSCRIPTION_END RIG_WSE "/SubscriptionEnd"

/* Values are escaped, except those called XML, where s, wsa, wse, wsen, wsman and ex are bound. */
typedef struct {
	const char *source;   /* it is posted to /sources/NAME; with NULL, to /wsman */
	const char *resource; /* ResourceURI */
	const char *subject;
	const char *filter;
	const char *dialect; /* eventRootXPath unless given */
	const char *mode;    /* unless given: Push, or Pull if there is no sink */
	wse_rig_sink *notify_to;
	const char *notify_url; /* in place of a sink */
	wse_rig_sink *end_to;
	const char *expires;
	const char *heartbeats;
	long max_elements;
	const char *max_time;
	const char *since;
	const char *bookmark;
	bool send_bookmarks;
	bool acknowledged_pull;
	const char *references; /* XML: NotifyTo's reference parameters */
	const char *delivery;   /* XML: more children of Delivery */
	const char *body;       /* XML: more children of Subscribe */
	const char *headers;    /* XML: more SOAP headers */
	rig_caller as;
} rig_terms;

/* A test may copy one, and change who calls or what is named. */
typedef struct {
	const wse_rig *rig;
	rig_caller as;
	const char *identifier;       /* wse:Identifier, as it came */
	const char *id;               /* the UUID alone */
	const char *context;          /* the latest EnumerationContext */
	const wse_rig_message *reply; /* to the Subscribe */
} wse_rig_sub;

/* subscribe must succeed; try_subscribe returns the reply, whatever that is. */
#define subscribe(rig, ...) rig_subscribe(HERE, (rig), &(rig_terms){ .source = __VA_ARGS__ })
#define try_subscribe(rig, ...) rig_try_subscribe((rig), &(rig_terms){ .source = __VA_ARGS__ })
/* The subscription that a SubscribeResponse tells of. */
wse_rig_sub *rig_subscription(const wse_rig *rig, const wse_rig_message *reply);

/* `expires` may be NULL. */
const wse_rig_message *renew(const wse_rig_sub *sub, const char *expires);
const wse_rig_message *get_status(const wse_rig_sub *sub);
const wse_rig_message *unsubscribe(const wse_rig_sub *sub);

typedef struct {
	wse_rig_sub *sub;
	long max_elements;
	const char *max_time;
	const char *headers; /* XML */
} rig_pulling;

/* pull(sub, .max_elements = 10). A new context in the reply is used from then on. */
#define pull(...) rig_pull(&(rig_pulling){ .sub = __VA_ARGS__ })

#define EXPECT_GRANTED(reply, expires) EXPECT_VALUE(reply, "//wse:Expires", expires)
/* The subscription is no more, and the reason says why in these words. */
#define EXPECT_GONE(sub, reason) EXPECT_FAULT(get_status(sub), "wsa:DestinationUnreachable", reason)

/* A count that GET /subscriptions/UUID shows, such as "dropped" or "waiting". */
json_int_t rig_count(const wse_rig_sub *sub, const char *name);
/* The cause of its end that is shown there, such as "expired"; else NULL. */
const char *rig_ending(const wse_rig_sub *sub);
/* Its file in the repository. */
const char *rig_file(const wse_rig_sub *sub);

/* A request with To, Action, MessageID and ReplyTo, then `headers`; and `body`. Both are XML. */
const char *rig_envelope(const wse_rig *rig, const char *action, const char *headers,
                         const char *body);

wse_rig_sub *rig_subscribe(test_place at, const wse_rig *rig, const rig_terms *terms);
const wse_rig_message *rig_try_subscribe(const wse_rig *rig, const rig_terms *terms);
const wse_rig_message *rig_pull(const rig_pulling *pulling);

#endif
