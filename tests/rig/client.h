/* HTTP calls to the daemon. Each makes a new connection, and any thread may make one. */
#ifndef TESTS_RIG_CLIENT_H
#define TESTS_RIG_CLIENT_H

#include "tests/rig/certificate.h"
#include "tests/rig/daemon.h"
#include "tests/rig/message.h"

/* As { 0 }: anonymous, by the first listener. */
typedef struct {
	bool control;    /* by control.sock, and so with every role */
	const char *url; /* or by this listener */
	const char *user;
	const char *password;
	bool digest;                            /* rather than Basic */
	const wse_rig_certificate *trust;       /* the server's issuer */
	const wse_rig_certificate *certificate; /* to show */
} rig_caller;

typedef struct {
	const char *method;
	const char *path;
	const char *body;
	size_t size;                /* of the body, if that is no C string */
	const char *type;           /* Content-Type */
	const char *const *headers; /* WORDS("Origin: http://example.org") */
	rig_caller as;
} rig_request;

/* rig_http(rig, "GET", "/health", .as.control = true). If no answer comes, its status is 0. */
#define rig_http(rig, verb, ...) \
	rig_call((rig), &(rig_request){ .method = (verb), .path = __VA_ARGS__ })
/* Posts a whole envelope. */
#define rig_soap(rig, to, ...)                                                    \
	rig_http(rig, "POST", (to), .type = "application/soap+xml;charset=UTF-8", \
	         .body = __VA_ARGS__)
/* The JSON at a path, as an admin sees it. It must be there. */
json_t *rig_get_json(const wse_rig *rig, const char *path);

/*
 * Sends a captured request, byte for byte but for the replacements, WORDS(old, new, ...), which
 * may be NULL. Host and Content-Length are put right, and UTF-16 is minded.
 */
const wse_rig_message *rig_replay(const wse_rig *rig, const char *path,
                                  const char *const *replacements);

typedef struct {
	const char *action; /* may be NULL */
	const char *body;
	const char *subject;
	const char *type; /* application/xml unless given */
} rig_publication;

/* By control.sock. After publish the events are committed; try_publish may be refused. */
#define publish(rig, source, uri, ...)                                                     \
	(rig_check_status(HERE, try_publish(rig, source, uri, __VA_ARGS__), 200) ? (void)0 \
	                                                                         : test_abandon())
#define try_publish(rig, source, uri, ...) \
	rig_publish((rig), (source), &(rig_publication){ .action = (uri), .body = __VA_ARGS__ })
/* One batch of the events <N>first</N> to <N>last</N>, for EXPECT_NUMBERS. */
#define publish_numbers(rig, source, first, last) \
	publish(rig, source, NULL, rig_numbers(first, last))

const wse_rig_message *rig_call(const wse_rig *rig, const rig_request *request);
const wse_rig_message *rig_publish(const wse_rig *rig, const char *source,
                                   const rig_publication *publication);
const char *rig_numbers(long first, long last);

#endif
