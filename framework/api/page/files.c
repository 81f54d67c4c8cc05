/* GET / and GET /page/FILE: the status page, which is compiled in. */
#include <string.h>

#include "api/routes.h"
#include "base/memory.h"

/* Only its own files may load, and no script may turn a string into markup or code. */
#define POLICY                                                                              \
	"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "         \
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " \
	"require-trusted-types-for 'script'; trusted-types 'none'"

static const struct {
	const char *name;
	const char *text;
} files[] = {
#include "generated/page.inc"
};

static const char *media_type(const char *name)
{
	const char *extension = strrchr(name, '.');
	if (wse_same(extension, ".js"))
		return "text/javascript; charset=utf-8";
	if (wse_same(extension, ".css"))
		return "text/css; charset=utf-8";
	return wse_same(extension, ".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

static const char *find_text(const char *name)
{
	for (size_t i = 0; i < WSE_COUNT(files); i++) {
		if (wse_same(files[i].name, name))
			return files[i].text;
	}
	return NULL;
}

void wse_api_serve_page(wse_request *request, void *context WSE_UNUSED)
{
	const char *segment = wse_request_segment(request, 0);
	const char *name = segment ? segment : "index.html";
	const char *text = find_text(name);
	if (!text) {
		wse_error err;
		wse_fail(&err, WSE_NOT_FOUND, "the status page has no file \"%.100s\"", name);
		wse_reply_problem(request, &err);
		return;
	}
	wse_reply_header(request, "Content-Security-Policy", POLICY);
	wse_reply_header(request, "X-Content-Type-Options", "nosniff");
	/* After an upgrade, old scripts must not meet new ones. */
	wse_reply_header(request, "Cache-Control", "no-cache");
	wse_reply(request, 200, media_type(name), wse_span_of(text));
}
