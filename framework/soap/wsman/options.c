#include "soap/wsman/options.h"

#include <strings.h>

#include "base/memory.h"
#include "base/xsd/xsd.h"
#include "soap/wsman/faults.h"

static const xmlNode *option_set(const wse_call *call)
{
	return wse_call_header(call, WSE_WSMAN_NS, "OptionSet");
}

bool wse_wsman_is_named(const xmlNode *element, const char *name)
{
	char *own = wse_xml_attribute(element, NULL, "Name");
	bool same = strcasecmp(own ? own : "", name) == 0;
	free(own);
	return same;
}

static wse_status refuse_option(wse_call *call, const xmlNode *option, const char *const *offered)
{
	wse_text names = { 0 };
	for (; *offered; offered++)
		wse_text_addf(&names, "%s%s", names.size ? ", " : "", *offered);
	char *name = wse_xml_attribute(option, NULL, "Name");
	wse_call_refuse(call, WSE_INVALID_OPTIONS("NotSupported"),
	                "the option \"%s\" is not offered (these are: %s)", name, names.data);
	free(name);
	wse_text_free(&names);
	return WSE_INVALID;
}

static wse_status check_option(wse_call *call, const xmlNode *option, const char *const *offered)
{
	if (wse_wsman_is_named(option, ""))
		return wse_call_refuse(call, WSE_INVALID_OPTIONS("InvalidName"),
		                       "an Option has no Name");
	bool is_fine = !wse_soap_is_true(option, NULL, "MustComply");
	for (const char *const *name = offered; *name && !is_fine; name++)
		is_fine = wse_wsman_is_named(option, *name);
	return is_fine ? WSE_OK : refuse_option(call, option, offered);
}

wse_status wse_wsman_check_options(wse_call *call)
{
	static const char *const subscribe[] = { "Since", "AcknowledgedPull", "Describe", NULL };
	static const char *const enumerate[] = { "Since", "Until", "View", "Describe", NULL };
	const xmlNode *request = call->envelope.content;
	bool enumerates = wse_xml_is(request, WSE_ENUMERATION_NS, "Enumerate");
	/* R6.4-10: clients repeat them in later messages, where they no longer count. */
	if (!enumerates && wse_same(wse_xml_namespace(request), WSE_ENUMERATION_NS))
		return WSE_OK;
	WSE_EACH_ELEMENT(option, option_set(call))
		WSE_TRY(check_option(call, option, enumerates ? enumerate : subscribe));
	return WSE_OK;
}

const xmlNode *wse_wsman_option(const wse_call *call, const char *name)
{
	const xmlNode *found = NULL;
	WSE_EACH_ELEMENT(option, option_set(call)) {
		if (wse_wsman_is_named(option, name))
			found = option;
	}
	return found;
}

wse_status wse_wsman_read_flag(wse_call *call, const char *name, bool *flag_r)
{
	char *value = wse_xml_text(wse_wsman_option(call, name));
	wse_status status = WSE_OK;
	*flag_r = value && (!*value || !strcasecmp(value, "true") || wse_same(value, "1"));
	if (value && !*flag_r && strcasecmp(value, "false") != 0 && !wse_same(value, "0"))
		status = wse_call_refuse(call, WSE_INVALID_OPTIONS("InvalidValue"),
		                         "the option %s must be true or false, not \"%s\"", name,
		                         value);
	free(value);
	return status;
}

wse_status wse_wsman_read_time(wse_call *call, const char *name, int64_t *time)
{
	char *text = wse_xml_text(wse_wsman_option(call, name));
	wse_status status = text ? wse_xsd_read_time_or_age(text, time, &call->err) : WSE_OK;
	free(text);
	if (status != WSE_OK)
		return wse_call_refuse(call, WSE_INVALID_OPTIONS("InvalidValue"),
		                       "the option %s takes a dateTime or a duration: %s", name,
		                       call->err.text);
	return WSE_OK;
}
