/*
 * The way into the pool: checks what is published, and turns it into events in a draft. What is
 * stored is one UTF-8 element that declares every namespace it uses.
 */
#ifndef WSE_CORE_INTAKE_H
#define WSE_CORE_INTAKE_H

#include "core/limits.h"
#include "core/pool/draft.h"

typedef enum {
	WSE_BODY_XML,    /* one element, or the children of a Batch */
	WSE_BODY_TEXT,   /* a Line for each line, empty ones too */
	WSE_BODY_JSON,   /* one Json */
	WSE_BODY_NDJSON, /* a Json for each line that is not blank */
} wse_body_format;

/* What is said about every event of a body. Any of it may be NULL. */
typedef struct {
	const char *subject;
	const char *action; /* Line and Json events have an action of their own by default */
	const char *datastore;
	const char *filter;
} wse_labels;

/*
 * Reads a whole body, with any Content-Type that names one of the formats; its charset is obeyed.
 * The source's name is copied. The draft is the caller's, and is empty if the body held no event.
 * On failure there is no draft: WSE_UNSUPPORTED for the type or the charset; WSE_INVALID, with line
 * and column; WSE_TOO_LARGE, naming the limit. From any thread.
 */
wse_status wse_intake_publication(const char *source, bool retain, const wse_limits *limits,
                                  const char *content_type, const wse_labels *labels, wse_span body,
                                  wse_draft **draft_r, wse_error *err);

/*
 * Adds a body's events to a draft. It is in UTF-8, unless it is XML and says otherwise. A failure
 * may leave some of them there, unless there is only one.
 */
wse_status wse_intake_add(wse_draft *draft, const wse_limits *limits, wse_body_format format,
                          const wse_labels *labels, wse_span body, wse_error *err);

#endif
