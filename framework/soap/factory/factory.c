#include "soap/factory/factory.h"

#include "base/memory.h"
#include "soap/skeleton.h"
#include "soap/subscriptions.h"

#define FAULT(code, subcode) ((wse_fault){ (code), "w", WSE_NS, (subcode), NULL, NULL })

const xmlNode *wse_factory_field(const wse_call *call, const char *name)
{
	return wse_xml_child(call->envelope.content, WSE_NS, name);
}

wse_status wse_factory_read_lease(wse_call *call, wse_lease_request *lease_r)
{
	return wse_call_read_lease(call, wse_factory_field(call, "Expires"), lease_r);
}

void wse_factory_add_reference(wse_text *out, const char *name, const char *address)
{
	wse_text_addf(out, "<%s>", name);
	wse_xml_add_leaf(out, "wsa:Address", address);
	wse_text_addf(out, "</%s>", name);
}

static wse_fault fault_for(wse_call *call)
{
	switch (call->err.status) {
	case WSE_INVALID:
	case WSE_TOO_LARGE:
		return FAULT(WSE_SENDER, "InvalidMessage");
	case WSE_BAD_LEASE:
		return FAULT(WSE_SENDER, "InvalidExpirationTime");
	case WSE_BAD_SINK:
		return FAULT(WSE_SENDER, "UnusableReference");
	case WSE_NOT_FOUND:
		return FAULT(WSE_SENDER, "UnknownDistributor");
	case WSE_DENIED:
		return FAULT(WSE_SENDER, "AccessDenied");
	default:
		return FAULT(WSE_RECEIVER, "UnableToProcess");
	}
}

static bool claims(const wse_call *call)
{
	return wse_same(wse_xml_namespace(call->envelope.content), WSE_NS);
}

static wse_status read_terms(wse_call *call, wse_terms *terms WSE_UNUSED)
{
	return wse_fail(&call->err, WSE_INVALID, "the Body holds no Subscribe");
}

#define OPERATIONS(X)                              \
	X(CreateQueue, wse_factory_create_queue)   \
	X(CreateGroup, wse_factory_create_group)   \
	X(AddMember, wse_factory_add_member)       \
	X(RemoveMember, wse_factory_remove_member) \
	X(GetDistributor, wse_factory_get)         \
	X(RenewDistributor, wse_factory_renew)     \
	X(DestroyDistributor, wse_factory_destroy) \
	X(SignReference, wse_factory_sign)

#define DEFINE(Name, handler)                                                                      \
	static const wse_operation handler##_operation = WSE_OPERATION(WSE_NS "/" #Name, handler); \
	WSE_SOAP_SERVE(factory, w, Name, handler##_operation)
#define LIST(Name, handler) &handler##_operation,

OPERATIONS(DEFINE)

static const wse_operation *const operations[] = { OPERATIONS(LIST) NULL };

const wse_soap_dialect wse_factory = {
	.core = { .name = "factory", .restore = wse_soap_restore },
	.operations = operations,
	.addressing = &wse_wsa10,
	.namespaces = " xmlns:w=\"" WSE_NS "\"",
	.claims = claims,
	.read_terms = read_terms,
	.fault_for = fault_for,
};
