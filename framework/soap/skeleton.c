#include "soap/skeleton.h"

#include <string.h>

#include "base/memory.h"

static const char *local_name(const char *tag)
{
	const char *colon = strchr(tag, ':');
	return colon ? colon + 1 : tag;
}

/* Extensions are free to come, but a misspelt or second Filter must not pass unnoticed. */
static int on_unexpected(struct soap *soap, const char *tag)
{
	wse_call *call = soap->user;
	const xmlNode *content = call->envelope.content;
	if (!wse_same(soap_current_namespace_tag(soap, tag), wse_xml_namespace(content)))
		return SOAP_OK;
	wse_fail(&call->err, WSE_INVALID, "%s has an unknown, misplaced or repeated %s",
	         content->name, local_name(tag));
	return SOAP_FAULT;
}

static wse_status explain(wse_call *call, struct soap *soap)
{
	const xmlChar *name = call->envelope.content->name;
	switch (soap->error) {
	case SOAP_FAULT:
		return WSE_INVALID;
	case SOAP_NO_METHOD:
		return wse_fail(&call->err, WSE_NOT_FOUND,
		                "the Body holds %s, which is no request that is served here", name);
	case SOAP_OCCURS:
		return wse_fail(&call->err, WSE_INVALID,
		                "%s lacks an element that the contract requires", name);
	default:
		return wse_fail(&call->err, WSE_INVALID, "%s does not fit the contract at %s", name,
		                local_name(soap->tag));
	}
}

static wse_status serve(wse_call *call, const char *envelope)
{
	struct soap *soap =
		soap_new1(SOAP_ENC_PLAIN | SOAP_C_UTFSTRING | SOAP_XML_STRICT | SOAP_XML_TREE);
	WSE_ASSERT(soap);
	soap->user = call;
	soap->is = (char *)envelope;
	soap->fignore = on_unexpected;
	soap_begin(soap);
	bool failed = soap_begin_recv(soap) || soap_envelope_begin_in(soap) ||
	              soap_body_begin_in(soap) || soap_serve_request(soap);
	wse_status status = failed ? explain(call, soap) : WSE_OK;
	soap_end(soap);
	soap_free(soap);
	return status;
}

/* gSOAP sees only what libxml2 accepted, in UTF-8 and SOAP 1.2, and without the headers. */
wse_status wse_skeleton_dispatch(wse_call *call)
{
	if (!call->envelope.content)
		return wse_fail(&call->err, WSE_NOT_FOUND, "the Body is empty");
	wse_text envelope = { 0 };
	wse_text_add(&envelope, "<s:Envelope xmlns:s=\"" WSE_SOAP12_NS "\"><s:Body>");
	wse_xml_add_element(&envelope, call->envelope.content);
	wse_envelope_close_body(&envelope);
	wse_status status = serve(call, envelope.data);
	wse_text_free(&envelope);
	return status;
}
