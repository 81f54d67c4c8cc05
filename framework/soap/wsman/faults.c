#include "soap/wsman/faults.h"

wse_fault wse_wsman_fault_for(wse_call *call)
{
	switch (call->err.status) {
	case WSE_INVALID:
		return (wse_fault)WSE_WSMAN_EVENTING_FAULT(WSE_SENDER, "InvalidMessage");
	case WSE_BAD_LEASE:
		return (wse_fault)WSE_WSMAN_EVENTING_FAULT(WSE_SENDER, "InvalidExpirationTime");
	case WSE_BAD_SINK:
		return (wse_fault)WSE_WSMAN_FAULT(WSE_SENDER, "EventDeliverToUnusable", NULL);
	case WSE_NOT_FOUND:
		return WSE_UNREACHABLE_FAULT;
	case WSE_DENIED:
		return (wse_fault)WSE_WSMAN_FAULT(WSE_SENDER, "AccessDenied", NULL);
	case WSE_TOO_LARGE:
		return WSE_ENCODING_LIMIT("ServiceEnvelopeLimit");
	case WSE_FULL:
		return (wse_fault)WSE_WSMAN_FAULT(WSE_SENDER, "QuotaLimit", NULL);
	case WSE_CONFLICT:
		return (wse_fault)WSE_WSMAN_FAULT(WSE_SENDER, "Concurrency", NULL);
	case WSE_TIMED_OUT:
		return (wse_fault)WSE_WSMAN_FAULT(WSE_RECEIVER, "TimedOut", NULL);
	case WSE_UNAVAILABLE:
		return WSE_ADDRESSING_FAULT(WSE_RECEIVER, "EndpointUnavailable",
		                            WSE_FAULT_DETAIL("ResourceOffline"));
	default:
		return (wse_fault)WSE_WSMAN_FAULT(WSE_RECEIVER, "InternalError", NULL);
	}
}
