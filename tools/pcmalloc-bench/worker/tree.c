// SPDX-License-Identifier: MIT
/*
 * A document or syntax tree, which is walked more often than it is edited. It outgrows the CPU's
 * nearer caches, so a walk is as fast as the nodes that were made together lie together.
 */
#include "worker.h"

#define SECTIONS 4096
#define SECTION_NODES_MAX 256
#define EDITS_PER_ROUND (SECTIONS / 16)
#define WALKS_PER_ROUND 2

struct element {
	struct tag tag;
	struct element *parent, *first_child, *next_sibling;
	struct tag *text; /* leaves only */
};

static size_t text_bytes;

static struct element *new_element(struct client *client, struct element *parent)
{
	size_t attributes = random_below(client, 3) * 16;
	struct element *element =
		(struct element *)take(client, sizeof(*element) + attributes, EVERY_LINE);

	*element = (struct element){ .tag = element->tag, .parent = parent };
	return element;
}

/* Makes the elements in the order of the document, as a parser does. */
static struct element *parse_section(struct client *client)
{
	struct element *root = new_element(client, NULL), *last = root;

	for (size_t left = random_below(client, SECTION_NODES_MAX); left; left--) {
		if (last == root || !random_below(client, 3)) {
			last = last->first_child = new_element(client, last);
			continue;
		}
		last->text = take(client, random_size(client, 16, 3), EVERY_LINE);
		text_bytes += last->text->size;
		while (last->parent != root && !random_below(client, 3))
			last = last->parent;
		last = last->next_sibling = new_element(client, last->parent);
	}
	return root;
}

static void free_section(struct client *client, struct element *element)
{
	while (element) {
		struct element *next = element->first_child;

		if (next) {
			element->first_child = NULL;
		} else {
			next = element->next_sibling ?: element->parent;
			text_bytes -= element->text ? element->text->size : 0;
			give(client, element->text);
			give(client, &element->tag);
		}
		element = next;
	}
}

static const struct element *next_in_document(const struct element *element)
{
	if (element->first_child)
		return element->first_child;
	while (element && !element->next_sibling)
		element = element->parent;
	return element ? element->next_sibling : NULL;
}

static void walk(struct element *const *sections)
{
	size_t seen = 0;

	for (size_t i = 0; i < SECTIONS; i++)
		for (const struct element *e = sections[i]; e; e = next_in_document(e))
			seen += e->text ? e->text->size : 0;
	if (seen != text_bytes)
		errx(1, "a live block was overwritten");
}

void run_tree(struct client *client, long point __maybe_unused)
{
	static struct element *sections[SECTIONS];

	for (size_t i = 0; i < SECTIONS; i++)
		sections[i] = parse_section(client);
	for (long round = scaled(10); round; round--) {
		for (int edit = 0; edit < EDITS_PER_ROUND; edit++) {
			struct element **section = &sections[random_below(client, SECTIONS)];

			free_section(client, *section);
			*section = parse_section(client);
		}
		for (int i = 0; i < WALKS_PER_ROUND; i++)
			walk(sections);
	}
	for (size_t i = 0; i < SECTIONS; i++)
		free_section(client, sections[i]);
}
