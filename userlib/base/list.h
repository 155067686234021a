/* SPDX-License-Identifier: MIT */
/* Intrusive lists. All zeros is an empty list, so that a table of them needs no set-up. */
#ifndef BASE_LIST_H
#define BASE_LIST_H

#include "base/compiler.h"

struct list_node {
	struct list_node *next, *prev;
};

struct list {
	struct list_node *first, *last;
};

static inline void list_insert(struct list *list, struct list_node *node, struct list_node *prev,
			       struct list_node *next)
{
	node->prev = prev;
	node->next = next;
	*(prev ? &prev->next : &list->first) = node;
	*(next ? &next->prev : &list->last) = node;
}

static inline void list_add(struct list *list, struct list_node *node)
{
	list_insert(list, node, NULL, list->first);
}

static inline void list_add_tail(struct list *list, struct list_node *node)
{
	list_insert(list, node, list->last, NULL);
}

static inline void list_del(struct list *list, struct list_node *node)
{
	*(node->prev ? &node->prev->next : &list->first) = node->next;
	*(node->next ? &node->next->prev : &list->last) = node->prev;
}

#endif
