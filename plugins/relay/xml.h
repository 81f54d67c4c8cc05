/* Text and XML. Every string that is returned is the caller's to free. */
#ifndef RELAY_XML_H
#define RELAY_XML_H

#include <libxml/tree.h>
#include <wse/plugin.h>

/* A string being written. Running out of memory aborts, as it does in the daemon. */
typedef struct {
	FILE *out;
	char *data;
	size_t size;
} writer;

FILE *writer_open(writer *self);
char *writer_close(writer *self);
/* Frees what is in `slot`, and puts `value` there. */
void replace(char **slot, char *value);

/* These accept NULL for a node. */
bool xml_is(const xmlNode *element, const char *ns, const char *name);
xmlNode *xml_child(xmlNode *parent, const char *ns, const char *name);
/* Trimmed; NULL if that leaves nothing. */
char *xml_text(const xmlNode *node);
/* Unqualified, and as it is; NULL if there is none. */
char *xml_attribute(const xmlNode *element, const char *name);
/* Opaque content, which is text or one element, as XML; NULL if there is none. */
char *xml_opaque(xmlNode *element);

/* Writes the element so that it can stand alone. */
void xml_print(FILE *out, xmlNode *element);

#endif
