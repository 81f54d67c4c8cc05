/* What is read from disk: settings, stored subscriptions, and the pool's records. */
#include "core/pool/record_private.h"
#include "core/source.h"
#include "core/stored.h"
#include "embed/server.h"
#include "tests/fuzz/fuzz.h"

static wse_status read_settings(wse_settings *settings, wse_span input, wse_error *err)
{
	char *override = fuzz_take_line(&input);
	wse_status status = *override ? wse_settings_override(settings, override, err) : WSE_OK;
	free(override);
	WSE_TRY(status);
	WSE_TRY(wse_settings_read_file(settings, fuzz_file(input), err));
	wse_server_declare(settings);
	WSE_TRY(wse_settings_check(settings, err));
	wse_catalog *catalog;
	WSE_TRY(wse_catalog_new(settings, &catalog, err));
	wse_catalog_free(&catalog);
	return WSE_OK;
}

/* The argument of -o on one line, and then the file. Nothing that they name is opened. */
FUZZ_TARGET(settings)
{
	wse_error err = { 0 };
	wse_settings *settings = wse_settings_new();
	fuzz_succeeded(read_settings(settings, input, &err), &err);
	wse_settings_free(&settings);
}

FUZZ_TARGET(stored)
{
	wse_error err = { 0 };
	wse_stored_document document;
	if (!fuzz_succeeded(wse_stored_read(input, &document, &err), &err))
		return;
	wse_lease lease = wse_lease_resume(document.stored.lease_kind, document.stored.expires);
	wse_text amended = { 0 };
	wse_stored_amend(&document, &lease, true, &amended);
	wse_stored_free(&document);

	WSE_ASSERT(wse_stored_read(wse_text_span(&amended), &document, &err) == WSE_OK);
	WSE_ASSERT(document.stored.paused && document.stored.expires == lease.expires);
	wse_stored_free(&document);
	wse_text_free(&amended);
}

FUZZ_TARGET(record)
{
	wse_pool_record encoded = { .number = 1,
		                    .source = "s",
		                    .events = { input.data, input.size } };
	wse_record *record = wse_record_decode(&encoded);
	if (!record)
		return;
	size_t size = 0;
	for (size_t i = 0; i < wse_record_count(record); i++) {
		wse_event event = wse_record_event(record, i);
		WSE_ASSERT(event.position == WSE_POSITION(1, i) && !event.xml.data[event.xml.size]);
		size += strlen(event.subject) + strlen(event.action) + strlen(event.datastore) +
		        strlen(event.filter) + event.xml.size;
	}
	WSE_ASSERT(size < input.size);
	wse_record_unref(&record);
}
