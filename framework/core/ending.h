/* Why a subscription ended. */
#ifndef WSE_CORE_ENDING_H
#define WSE_CORE_ENDING_H

#include <stdbool.h>

/* The cause, its name in listings, and whether the subscriber's EndTo is told. */
#define WSE_END_CAUSES(X)                                   \
	X(WSE_END_UNSUBSCRIBED, "unsubscribed", false)      \
	X(WSE_END_EXPIRED, "expired", false)                \
	X(WSE_END_DELIVERY_FAILED, "delivery-failed", true) \
	X(WSE_END_REFUSED, "refused-by-sink", true)         \
	X(WSE_END_OVERSIZE, "event-too-large", true)        \
	X(WSE_END_CANCELLED, "cancelled", true)             \
	X(WSE_END_SHUTDOWN, "shutdown", true)

#define WSE_END_CAUSE_ENUM(cause, name, announced) cause,
typedef enum {
	WSE_END_CAUSES(WSE_END_CAUSE_ENUM)
} wse_end_cause;

const char *wse_end_cause_name(wse_end_cause cause);
bool wse_end_cause_named(const char *name, wse_end_cause *cause_r);
bool wse_end_cause_is_announced(wse_end_cause cause);

#endif
