/* A request's line and headers. */
#ifndef WSE_SERVER_HEAD_H
#define WSE_SERVER_HEAD_H

#include <stdint.h>

#include "server/fields.h"
#include "server/refusal.h"

#define WSE_HEAD_LIMIT ((size_t)32 * 1024)

struct soap;

/* Starts as { 0 }. */
typedef struct {
	char *method;
	char *target; /* as it was sent */
	char *path;   /* not decoded */
	wse_fields query;
	wse_fields headers;
	char *media_type;
	char *charset;
	bool http_1_0;
	bool keep_alive;
	bool expects_continue;
	bool chunked;
	uint64_t length; /* of the body, unless it is chunked */
} wse_head;

/* A parser is large, and serves one thread. */
struct soap *wse_head_parser_new(void);
void wse_head_parser_free(struct soap **parser);

/* The size of the head that the input starts with, or 0. It was not within the first `seen`. */
size_t wse_head_size(wse_span input, size_t seen);
/* The head needs freeing even after a refusal. */
bool wse_head_parse(struct soap *parser, wse_span text, wse_head *head, wse_refusal *refusal);
void wse_head_free(wse_head *head);

/* Undoes percent-encoding. The caller frees the result. */
char *wse_percent_decode(wse_span text);

#endif
