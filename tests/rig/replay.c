/* The part of client.h that replays captured requests. */
#include "tests/rig/client.h"

#include <strings.h>

#include "base/utf16.h"
#include "tests/rig/wire.h"

static wse_span encode(const char *string, bool utf16)
{
	wse_text text = { 0 };
	if (!utf16)
		return wse_span_of(string);

	wse_text_add(&text, string);
	wse_utf16_encode(&text);
	test_keep(text.data);
	return (wse_span){ text.data + WSE_UTF16_BOM_SIZE, text.size - WSE_UTF16_BOM_SIZE };
}

static wse_span replace(wse_span bytes, wse_span old, wse_span replacement)
{
	const char *end = bytes.data + bytes.size;
	const char *rest = bytes.data;
	wse_text out = { 0 };

	for (const char *hit; (hit = memmem(rest, (size_t)(end - rest), old.data, old.size));) {
		wse_text_add_span(&out, (wse_span){ rest, (size_t)(hit - rest) });
		wse_text_add_span(&out, replacement);
		rest = hit + old.size;
	}
	wse_text_add_span(&out, (wse_span){ rest, (size_t)(end - rest) });
	test_keep(out.data);
	return wse_text_span(&out);
}

static wse_span assemble(const wse_rig *rig, char *head, wse_span body)
{
	wse_text request = { 0 };

	for (const char *line; (line = strtok_r(head, "\r\n", &head));) {
		if (strncasecmp(line, "Host:", 5) == 0)
			wse_text_addf(&request, "%.5s 127.0.0.1:%d\r\n", line, rig_port(rig));
		else if (strncasecmp(line, "Content-Length:", 15) == 0)
			wse_text_addf(&request, "%.15s %zu\r\n", line, body.size);
		else
			wse_text_addf(&request, "%s\r\n", line);
	}
	wse_text_add(&request, "\r\n");
	wse_text_add_span(&request, body);
	test_keep(request.data);
	return wse_text_span(&request);
}

const wse_rig_message *rig_replay(const wse_rig *rig, const char *path,
                                  const char *const *replacements)
{
	wse_span file = test_read_bytes(path);
	const char *gap = strstr(file.data, "\r\n\r\n");
	if (!gap)
		FAIL("%s is no HTTP request", path);

	size_t head_size = (size_t)(gap - file.data) + 4;
	char *head = test_keep(wse_strndup(file.data, head_size));
	wse_span body = { file.data + head_size, file.size - head_size };
	bool utf16 = wse_starts_with(body.data, "\xFF\xFE");

	for (const char *const *pair = replacements; pair && *pair; pair += 2) {
		head = test_replace(head, pair[0], pair[1]);
		body = replace(body, encode(pair[0], utf16), encode(pair[1], utf16));
	}
	return rig_exchange(rig_port(rig), assemble(rig, head, body));
}
