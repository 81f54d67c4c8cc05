/* Runs a query's condition in SQL's logic of three values. */
#include <string.h>

#include "base/memory.h"
#include "core/filter/common.h"
#include "core/filter/query/lexer.h"
#include "core/filter/query/like.h"
#include "core/filter/query/values.h"

/* The root of CIM's event classes: clients name it to ask for everything. */
#define EVERY_CLASS "CIM_Indication"

/* Reading two numbers takes longer than a step in the tree. */
#define COMPARISON_COST 4
#define DIGITS_PER_OPERATION 8

/* In this order, AND is the least of its parts and OR the greatest. */
typedef enum {
	NO,
	UNKNOWN,
	YES
} truth;

#define ORDER_OF(a, b) ((a) < (b) ? WSE_LESS : (a) > (b) ? WSE_GREATER : WSE_EQUAL)

static bool involves(const wse_condition *test, wse_operand_kind kind)
{
	return test->left.kind == kind || test->right.kind == kind;
}

/* Events carry no types, so a literal decides how to compare. 0 if the values do not fit it. */
static unsigned order_of(const wse_condition *test, const char *a, const char *b)
{
	if (involves(test, WSE_OPERAND_BOOLEAN)) {
		int x = wse_value_as_boolean(a), y = wse_value_as_boolean(b);
		return x < 0 || y < 0 ? 0 : ORDER_OF(x, y);
	}
	if (involves(test, WSE_OPERAND_NUMBER) || !involves(test, WSE_OPERAND_STRING)) {
		long double x, y;
		if (wse_query_number(a, &x) && wse_query_number(b, &y))
			return ORDER_OF(x, y);
	}
	int difference = strcmp(a, b);
	return involves(test, WSE_OPERAND_NUMBER) ? 0 : ORDER_OF(difference, 0);
}

static truth test_pair(const wse_condition *test, const char *a, const char *b, unsigned long *left)
{
	if (!a || !b)
		return UNKNOWN;
	if (test->kind == WSE_IS_LIKE)
		return wse_like_matches(b, a, left) ? YES : NO;
	wse_spend(left, COMPARISON_COST + (strlen(a) + strlen(b)) / DIGITS_PER_OPERATION);
	unsigned order = order_of(test, a, b);
	return !order ? UNKNOWN : order & test->accepted ? YES : NO;
}

/* Of a repeated property, any value will do. */
static truth test_values(const wse_condition *test, const wse_query_run *run)
{
	wse_values a = wse_values_of(&test->left, run), b = wse_values_of(&test->right, run);
	truth best = NO;
	for (size_t i = 0; i < a.count; i++) {
		for (size_t j = 0; j < b.count && best != YES && wse_spend(run->left, 1); j++) {
			truth each = test_pair(test, a.texts[i], b.texts[j], run->left);
			best = WSE_MAX(best, each);
		}
	}
	wse_values_free(&a);
	wse_values_free(&b);
	return best;
}

static truth test_null(const wse_condition *test, const wse_query_run *run)
{
	wse_values values = wse_values_of(&test->left, run);
	truth null = YES;
	for (size_t i = 0; i < values.count; i++) {
		if (values.texts[i])
			null = NO;
	}
	wse_values_free(&values);
	return null;
}

static truth evaluate(const wse_condition *condition, const wse_query_run *run);

static truth test_parts(const wse_condition *list, const wse_query_run *run)
{
	truth decisive = list->kind == WSE_ANY_OF ? YES : NO;
	truth result = YES - decisive;
	for (const wse_condition *part = list->parts; part && result != decisive;
	     part = part->next) {
		truth each = evaluate(part, run);
		if (each == decisive || each == UNKNOWN)
			result = each;
	}
	return result;
}

static truth evaluate(const wse_condition *condition, const wse_query_run *run)
{
	truth result = condition->parts                 ? test_parts(condition, run)
	               : condition->kind == WSE_IS_NULL ? test_null(condition, run)
	                                                : test_values(condition, run);
	return condition->negated ? YES - result : result;
}

bool wse_query_selects(const wse_query *query, const xmlNode *event, unsigned long *left)
{
	const xmlChar *class_name = BAD_CAST query->class_name;
	if (xmlStrcasecmp(class_name, event->name) != 0 &&
	    xmlStrcasecmp(class_name, BAD_CAST EVERY_CLASS) != 0)
		return false;
	wse_query_run run = { query->class_name, event, left };
	return !query->where || evaluate(query->where, &run) == YES;
}
