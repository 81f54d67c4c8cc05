#include "xml.h"

#include <stdlib.h>
#include <string.h>

#include "names.h"

#define BLANKS " \t\r\n"

FILE *writer_open(writer *self)
{
	self->out = open_memstream(&self->data, &self->size);
	if (!self->out)
		abort();
	return self->out;
}

char *writer_close(writer *self)
{
	if (fclose(self->out) != 0)
		abort();
	return self->data;
}

void replace(char **slot, char *value)
{
	free(*slot);
	*slot = value;
}

bool xml_is(const xmlNode *element, const char *ns, const char *name)
{
	return element && element->ns && xmlStrEqual(element->ns->href, BAD_CAST ns) &&
	       xmlStrEqual(element->name, BAD_CAST name);
}

xmlNode *xml_child(xmlNode *parent, const char *ns, const char *name)
{
	xmlNode *child = xmlFirstElementChild(parent);
	while (child && !xml_is(child, ns, name))
		child = xmlNextElementSibling(child);
	return child;
}

char *xml_text(const xmlNode *node)
{
	char *content = (char *)xmlNodeGetContent(node);
	const char *start = content ? content + strspn(content, BLANKS) : "";
	size_t size = strlen(start);
	while (size && strchr(BLANKS, start[size - 1]))
		size--;
	char *text = size ? strndup(start, size) : NULL;
	xmlFree(content);
	return text;
}

char *xml_attribute(const xmlNode *element, const char *name)
{
	char *value = (char *)xmlGetNoNsProp(element, BAD_CAST name);
	char *copy = value ? strdup(value) : NULL;
	xmlFree(value);
	return copy;
}

char *xml_opaque(xmlNode *element)
{
	xmlNode *child = xmlFirstElementChild(element);
	char *text = xml_text(element);
	if (!child && !text)
		return NULL;
	writer xml;
	if (child)
		xml_print(writer_open(&xml), child);
	else
		wse_print_xml(writer_open(&xml), "%s", text);
	free(text);
	return writer_close(&xml);
}

static bool is_of_the_protocol(const xmlNs *ns)
{
	static const char *const names[] = { SOAP, WSA, WSE, WSEN, WSMAN, WSEVENT };
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
		if (xmlStrEqual(ns->href, BAD_CAST names[i]))
			return true;
	}
	return false;
}

/* A copy declares what its names use. A value such as xsi:type="cim:string" may need more. */
static void inherit_namespaces(xmlNode *copy, const xmlNode *original)
{
	xmlNs **in_scope = xmlGetNsList(original->doc, original);
	for (size_t i = 0; in_scope && in_scope[i]; i++) {
		if (!is_of_the_protocol(in_scope[i]))
			xmlNewNs(copy, in_scope[i]->href, in_scope[i]->prefix);
	}
	xmlFree((void *)in_scope);
}

void xml_print(FILE *out, xmlNode *element)
{
	xmlNode *copy = xmlDocCopyNode(element, element->doc, 1);
	xmlOutputBuffer *buffer = xmlOutputBufferCreateFile(out, NULL);
	if (!copy || !buffer)
		abort();
	inherit_namespaces(copy, element);
	xmlNodeDumpOutput(buffer, element->doc, copy, 0, 0, "UTF-8");
	xmlOutputBufferClose(buffer);
	xmlFreeNode(copy);
}
