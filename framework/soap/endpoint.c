#include "soap/endpoint.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

char *wse_endpoint_address(const xmlNode *reference)
{
	return wse_xml_text(wse_addressing_child(reference, "Address"));
}

bool wse_endpoint_is_anonymous(const char *address)
{
	return !address || !*address || wse_same(address, wse_wsa04.anonymous) ||
	       wse_same(address, wse_wsa10.anonymous) || wse_same(address, WSE_WSA10_NS "/none");
}

static bool poses_as_control(const xmlNode *block)
{
	const char *ns = wse_xml_namespace(block);
	/* These two are how WS-Management names a resource, and a sink may be one. */
	if (wse_xml_is(block, WSE_WSMAN_NS, "ResourceURI") ||
	    wse_xml_is(block, WSE_WSMAN_NS, "SelectorSet"))
		return false;
	return wse_addressing_of(block) || wse_same(ns, WSE_WSMAN_NS) ||
	       wse_same(ns, WSE_SOAP12_NS) || wse_same(ns, WSE_SOAP11_NS);
}

static bool is_name_byte(char byte)
{
	return !strchr(" \t\r\n!\"#$%&'()*+,/:;<=>?@[\\]^`{|}~", byte);
}

static void inherit(xmlNode *copy, const xmlNode *original, const xmlChar *prefix)
{
	const xmlNs *ns = xmlSearchNs(original->doc, (xmlNode *)original, prefix);
	/* This does nothing if the copy declares the prefix already. */
	if (ns)
		xmlNewNs(copy, ns->href, prefix);
}

/*
 * A value may be a QName, so any word before a colon keeps its declaration. Keeping all that are in
 * scope would add the request's whole list to every delivery.
 */
static void inherit_mentioned(xmlNode *copy, const xmlNode *original)
{
	wse_text text = { 0 };
	wse_xml_add_element(&text, copy);
	for (char *colon = strchr(text.data, ':'); colon; colon = strchr(colon + 1, ':')) {
		char *word = colon;
		while (word > text.data && is_name_byte(word[-1]))
			word--;
		*colon = '\0';
		inherit(copy, original, BAD_CAST word);
		*colon = ':';
	}
	wse_text_free(&text);
	inherit(copy, original, NULL);
}

static void mark_as_parameter(xmlNode *copy)
{
	xmlNs *ns = xmlSearchNsByHref(copy->doc, copy, BAD_CAST WSE_WSA10_NS);
	for (unsigned attempt = 1; !ns || !ns->prefix; attempt++) {
		char prefix[16];
		snprintf(prefix, sizeof(prefix), "wsa%u", attempt);
		ns = xmlNewNs(copy, BAD_CAST WSE_WSA10_NS, BAD_CAST prefix);
	}
	xmlSetNsProp(copy, ns, BAD_CAST "IsReferenceParameter", BAD_CAST "true");
}

static void add_block(wse_text *out, const xmlNode *block, const wse_addressing *addressing)
{
	xmlDoc *doc = xmlNewDoc(NULL);
	xmlNode *copy = xmlDocCopyNode((xmlNode *)block, doc, 1);
	WSE_ASSERT(doc && copy);
	xmlDocSetRootElement(doc, copy);
	inherit_mentioned(copy, block);
	if (addressing == &wse_wsa10)
		mark_as_parameter(copy);
	wse_xml_add_element(out, copy);
	xmlFreeDoc(doc);
}

wse_status wse_endpoint_echo(const xmlNode *reference, const wse_addressing *addressing,
                             const wse_limits *limits, wse_text *out, wse_error *err)
{
	static const char *const containers[] = { "ReferenceProperties", "ReferenceParameters" };
	for (size_t i = 0; i < WSE_COUNT(containers); i++) {
		WSE_EACH_ELEMENT(block, wse_addressing_child(reference, containers[i])) {
			if (poses_as_control(block))
				return wse_fail(err, WSE_INVALID,
				                "%s has the reference %s, which would pose as a "
				                "control header",
				                reference->name, block->name);
			wse_xml_note_use(block, WSE_XML_TAKEN_WHOLE);
			add_block(out, block, addressing);
			if (out->size > limits->request)
				return wse_fail(err, WSE_TOO_LARGE,
				                "%s's references, with their namespaces, take more "
				                "than %zu bytes (limits.request)",
				                reference->name, limits->request);
		}
	}
	return WSE_OK;
}
