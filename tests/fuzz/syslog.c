/* A datagram is either refused, or gives a subject of three levels and a well-formed event. */
#include "core/filter/subject.h"
#include "plugins/syslog/message.h"
#include "tests/fuzz/fuzz.h"

FUZZ_TARGET(syslog)
{
	char *datagram = memcpy(wse_alloc(input.size + 1), input.data, input.size);
	char *subject, *xml;
	size_t subject_size, xml_size;
	FILE *subject_out = open_memstream(&subject, &subject_size);
	FILE *xml_out = open_memstream(&xml, &xml_size);
	const char *flaw = message_translate(datagram, input.size, subject_out, xml_out);
	fclose(subject_out);
	fclose(xml_out);
	if (!flaw) {
		wse_error err;
		WSE_ASSERT(wse_subject_check(subject, &err) == WSE_OK);
		WSE_ASSERT(wse_pattern_matches("?*/?*/?*", subject) && !strpbrk(subject, "*?"));
		fuzz_assert_well_formed((wse_span){ xml, xml_size });
	}
	free(datagram);
	free(subject);
	free(xml);
}
