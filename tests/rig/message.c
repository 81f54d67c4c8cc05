#include "tests/rig/message.h"

#include <libxml/parser.h>
#include <strings.h>

#include "base/xml.h"

__attribute__((constructor)) static void prepare_libxml2_for_threads(void)
{
	xmlInitParser();
}

static char *copy(wse_span bytes)
{
	wse_text text = { 0 };

	wse_text_add_span(&text, bytes);
	return wse_text_take(&text);
}

wse_rig_message *rig_message_new(wse_span head, wse_span body)
{
	wse_rig_message *message = WSE_NEW(wse_rig_message);

	message->head = copy(head);
	message->body = copy(body);
	message->size = body.size;
	if (wse_starts_with(message->head, "HTTP/"))
		message->status =
			(int)strtol(message->head + strcspn(message->head, " "), NULL, 10);
	message->doc = xmlReadMemory(message->body, (int)body.size, NULL, NULL,
	                             XML_PARSE_NONET | XML_PARSE_HUGE | XML_PARSE_NOERROR |
	                                     XML_PARSE_NOWARNING);
	return message;
}

void rig_message_free(void *message)
{
	wse_rig_message *parts = message;

	xmlFreeDoc(parts->doc);
	free(parts->head);
	free(parts->body);
	free(parts);
}

const wse_rig_message *rig_message_keep(wse_rig_message *message)
{
	if (message)
		test_defer(rig_message_free, message);
	return message;
}

const char *rig_header(const wse_rig_message *message, const char *name)
{
	const char *label = test_format("\n%s:", name);
	const char *found = strcasestr(message->head, label);
	if (!found)
		return NULL;

	const char *value = found + strlen(label);
	return test_keep(copy(wse_span_trim((wse_span){ value, strcspn(value, "\n") })));
}

const char *rig_show(const wse_rig_message *message)
{
	wse_text text = { 0 };

	wse_text_addf(&text, "%s\n", message->head);
	if (message->doc)
		wse_xml_add_element(&text, xmlDocGetRootElement(message->doc));
	else
		wse_text_add(&text, message->body);
	return test_keep(wse_text_take(&text));
}

static void release_json(void *value)
{
	json_decref(value);
}

json_t *rig_json(const wse_rig_message *message)
{
	json_t *value = json_loadb(message->body, message->size, 0, NULL);

	if (!value)
		FAIL("expected JSON, and got\n%s", rig_show(message));
	test_defer(release_json, value);
	return value;
}

bool rig_check_status(test_place at, const wse_rig_message *message, int status)
{
	bool held = message->status == status;

	return test_check(at, held, "expected status %d, and got\n%s", status,
	                  held ? "" : rig_show(message));
}
