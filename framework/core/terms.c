#include "core/terms.h"

#include "core/dialect.h"

void wse_terms_free(wse_terms *terms)
{
	if (terms->style)
		terms->dialect->free_style(terms->style);
	wse_selection_unref(&terms->selection);
	wse_sink_free(&terms->notify_to);
	wse_sink_free(&terms->end_to);
	*terms = (wse_terms){ 0 };
}
