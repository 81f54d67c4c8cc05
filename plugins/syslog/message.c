#include "message.h"

#include <stdlib.h>
#include <string.h>
#include <wse/plugin.h>

#define DIGITS "0123456789"
#define UTF8_BOM "\xEF\xBB\xBF"
#define MONTHS "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"
#define HIGHEST_PRIORITY 191
/* Escaped, it still fits in a subject. */
#define LONGEST_PROGRAM 255

static const char *const facilities[] = {
	"kern",   "user",   "mail",     "daemon", "auth",   "syslog", "lpr",    "news",
	"uucp",   "cron",   "authpriv", "ftp",    "ntp",    "audit",  "alert",  "clock",
	"local0", "local1", "local2",   "local3", "local4", "local5", "local6", "local7",
};
static const char *const severities[] = { "emerg",   "alert",  "crit", "err",
	                                  "warning", "notice", "info", "debug" };

typedef struct {
	char *at; /* what is still to be read */
	FILE *xml;
	char program[LONGEST_PROGRAM + 1];
} reader;

static bool take(reader *self, const char *expected)
{
	bool found = strncmp(self->at, expected, strlen(expected)) == 0;
	self->at += found ? strlen(expected) : 0;
	return found;
}

/* In a shape, 9 stands for any digit. */
static bool has_shape(const char *text, const char *shape)
{
	for (; *shape; text++, shape++)
		if (*shape == '9' ? *text < '0' || *text > '9' : *text != *shape)
			return false;
	return true;
}

/* Writes the next `size` bytes as an element, and moves past them. */
static void copy(reader *self, const char *name, size_t size)
{
	if (strcmp(name, "Program") == 0)
		snprintf(self->program, sizeof(self->program), "%.*s", (int)size, self->at);
	wse_print_xml(self->xml, "<%s>%.*s</%s>", name, (int)size, self->at, name);
	self->at += size;
}

/* RFC 5424 */

static bool is_5424(const char *text)
{
	return has_shape(text, "1 - ") || has_shape(text, "1 9999-99-99T");
}

static bool read_header(reader *self)
{
	static const char *const fields[] = { "Time", "Host", "Program", "Process", "MessageId" };
	for (size_t i = 0; i < sizeof(fields) / sizeof(*fields); i++) {
		if (take(self, "- "))
			continue;
		size_t size = strcspn(self->at, " ");
		copy(self, fields[i], size);
		if (size == 0 || !take(self, " "))
			return false;
	}
	return true;
}

/* Unescapes up to the closing quote, in place. Before any other character a backslash is itself. */
static const char *take_value(reader *self)
{
	char *value = self->at, *end = value;
	while (!take(self, "\"")) {
		if (!*self->at)
			return NULL;
		if (self->at[0] == '\\' && self->at[1] && strchr("\"\\]", self->at[1]))
			self->at++;
		*end++ = *self->at++;
	}
	*end = '\0';
	return value;
}

static bool read_parameter(reader *self)
{
	const char *name = self->at;
	size_t size = strcspn(name, "= ]\"");
	self->at += size;
	const char *value = size && take(self, "=\"") ? take_value(self) : NULL;
	if (value)
		wse_print_xml(self->xml, "<Param name='%.*s'>%s</Param>", (int)size, name, value);
	return value != NULL;
}

static bool read_element(reader *self)
{
	size_t size = strcspn(self->at, "= ]\"");
	wse_print_xml(self->xml, "<Data id='%.*s'>", (int)size, self->at);
	self->at += size;
	while (take(self, " "))
		if (!read_parameter(self))
			return false;
	fputs("</Data>", self->xml);
	return size && take(self, "]");
}

static bool read_structured_data(reader *self)
{
	if (*self->at != '[')
		return take(self, "-");
	while (take(self, "["))
		if (!read_element(self))
			return false;
	return true;
}

static const char *read_5424(reader *self)
{
	take(self, "1 ");
	if (!read_header(self))
		return "its RFC 5424 header lacks a field";
	if (!read_structured_data(self) || (*self->at && !take(self, " ")))
		return "its structured data is not valid";
	return NULL;
}

/* RFC 3164, where senders leave out any part. What is not recognised stays in the message. */

static size_t time_size(const char *text)
{
	static const char *const shapes[] = { " 99 99:99:99", "  9 99:99:99", " 9 99:99:99",
		                              " 99 9999 99:99:99", "  9 9999 99:99:99" };
	if (has_shape(text, "9999-99-99T99:99:99"))
		return strcspn(text, " ");
	if (strcspn(text, " ") != 3 || !memmem(MONTHS, strlen(MONTHS), text, 3))
		return 0;
	for (size_t i = 0; i < sizeof(shapes) / sizeof(*shapes); i++) {
		size_t size = 3 + strlen(shapes[i]);
		if (has_shape(text + 3, shapes[i]))
			return size + strspn(text + size, "." DIGITS);
	}
	return 0;
}

/* "cron: " or "cron[42]: ". A bare number is a router's count of its messages. */
static bool read_tag(reader *self)
{
	size_t name = strcspn(self->at, " :[");
	const char *rest = self->at + name;
	size_t process = *rest == '[' ? strcspn(rest + 1, " ]") : 0;
	bool has_process = process && rest[1 + process] == ']';
	bool has_colon = rest[0] == ':' && (rest[1] == ' ' || !rest[1]);
	if (strspn(self->at, DIGITS) == name || (!has_process && !has_colon))
		return false;
	copy(self, "Program", name);
	if (take(self, "[")) {
		copy(self, "Process", process);
		take(self, "]");
	}
	take(self, ":");
	take(self, " ");
	return true;
}

static void read_3164(reader *self)
{
	take(self, " ");
	size_t time = time_size(self->at);
	if (time) {
		copy(self, "Time", time);
		take(self, ":");
		take(self, " ");
	}
	if (read_tag(self) || !time)
		return;
	size_t host = strcspn(self->at, " ");
	if (host && self->at[host] == ' ') {
		copy(self, "Host", host);
		take(self, " ");
		read_tag(self);
	}
}

/* Both */

static int take_priority(reader *self)
{
	size_t digits = take(self, "<") ? strspn(self->at, DIGITS) : 0;
	if (digits < 1 || digits > 3)
		return -1;
	long priority = strtol(self->at, &self->at, 10);
	return take(self, ">") && priority <= HIGHEST_PRIORITY ? (int)priority : -1;
}

/* Senders end a message with a line break or a NUL. One inside it is kept, as U+FFFD. */
static void make_string(char *text, size_t size)
{
	while (size && strchr("\r\n", text[size - 1]))
		size--;
	for (size_t i = 0; i < size; i++)
		if (!text[i])
			text[i] = '\xFF';
	text[size] = '\0';
}

const char *message_translate(char *text, size_t size, FILE *subject, FILE *xml)
{
	make_string(text, size);
	reader self = { .at = text, .xml = xml, .program = "-" };
	int priority = take_priority(&self);
	if (priority < 0)
		return "it does not begin with a priority from <0> to <191>";
	const char *facility = facilities[priority / 8], *severity = severities[priority % 8];
	fprintf(xml, "<Syslog xmlns='urn:wsevent:1'><Facility>%s</Facility><Severity>%s</Severity>",
	        facility, severity);

	const char *flaw = NULL;
	if (is_5424(self.at))
		flaw = read_5424(&self);
	else
		read_3164(&self);
	take(&self, UTF8_BOM);
	wse_print_xml(xml, "<Message>%s</Message></Syslog>", self.at);
	fprintf(subject, "%s/%s/", facility, severity);
	wse_print_level(subject, self.program);
	return flaw;
}
