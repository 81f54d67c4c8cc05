/* XPath's core functions: what each takes and gives, and the code that libxml2 calls for it. */
#ifndef WSE_CORE_FILTER_XPATH_FUNCTIONS_H
#define WSE_CORE_FILTER_XPATH_FUNCTIONS_H

#include <libxml/xpath.h>

#include "base/text.h"

typedef struct {
	const char *name;
	xmlXPathObjectType result;
	unsigned least, most;         /* arguments */
	bool needs_nodes;             /* its arguments are node-sets */
	bool reads_text;              /* it reads their text; with none, that of the context node */
	xmlXPathFunction replacement; /* of libxml2's own, or NULL */
} wse_xpath_function;

/* NULL if there is none of that name. */
const wse_xpath_function *wse_xpath_function_named(wse_span name);
/* For libxml2: finds these, and the meters. */
xmlXPathFunction wse_xpath_look_up(void *unused, const xmlChar *name, const xmlChar *ns);

#endif
