/* Reading a syslog message, in the form of RFC 5424 or of RFC 3164. */
#ifndef SYSLOG_MESSAGE_H
#define SYSLOG_MESSAGE_H

#include <stdio.h>

/*
 * Writes its subject and its Syslog element. Returns NULL, or why it is not valid; what was
 * written is then of no use. `text` has room for one byte more than `size`, and is changed.
 */
const char *message_translate(char *text, size_t size, FILE *subject, FILE *xml);

#endif
