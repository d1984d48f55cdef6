// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "buffers.h"

#define NR_PAGES DIV_ROUND_UP(sizeof(struct hrs_buffers), PAGE_SIZE)
/* In a stand-in's ring, beside the room for the deepest stack. */
#define LEAST_ROOM SZ_32K

#define CACHE_AT(name) offsetof(struct hrs_buffers, unwinder.name)
#define CACHE_SIZE(name) sizeof_field(struct hrs_unwinder, name)
#define PAGES_OF(name)                                                                      \
	{                                                                                   \
		CACHE_AT(name) / PAGE_SIZE + BUILD_BUG_ON_ZERO(CACHE_AT(name) % PAGE_SIZE), \
			CACHE_SIZE(name) / PAGE_SIZE +                                      \
				BUILD_BUG_ON_ZERO(CACHE_SIZE(name) % PAGE_SIZE)             \
	}

/*
 * Hash tables whose entries hold their whole keys and divide a page. With one page mapped all along
 * it, such a table is merely a smaller one, so no walk pays for tables of two sizes.
 */
static const struct {
	unsigned int first, count;
} caches[] = { PAGES_OF(rules), PAGES_OF(kernel_steps), PAGES_OF(codes.defined),
	       PAGES_OF(codes.met) };

static bool repeats_a_page(unsigned int at)
{
	for (int i = 0; i < ARRAY_SIZE(caches); i++) {
		if (at > caches[i].first && at < caches[i].first + caches[i].count)
			return true;
	}
	return false;
}

static void free_pages_of(struct page **pages)
{
	for (unsigned int at = 0; at < NR_PAGES && pages[at]; at++) {
		if (!at || pages[at] != pages[at - 1])
			__free_page(pages[at]);
	}
	kfree(pages);
}

static struct hrs_buffers *map_pages(bool is_stand_in, int node)
{
	struct page **pages = kcalloc(NR_PAGES, sizeof(*pages), HRS_GFP_BUFFERS);
	struct hrs_buffers *buffers = NULL;
	unsigned int at;

	if (!pages)
		return NULL;
	for (at = 0; at < NR_PAGES; at++) {
		pages[at] = is_stand_in && repeats_a_page(at) ?
				    pages[at - 1] :
				    alloc_pages_node(node, HRS_GFP_BUFFERS | __GFP_ZERO, 0);
		if (!pages[at])
			break;
	}
	if (at == NR_PAGES)
		buffers = vmap(pages, NR_PAGES, VM_MAP, PAGE_KERNEL);
	if (!buffers) {
		free_pages_of(pages);
		return NULL;
	}
	buffers->pages = pages;
	buffers->is_stand_in = is_stand_in;
	return buffers;
}

static void free_structure(struct hrs_buffers *buffers)
{
	struct page **pages = buffers->pages;

	if (pages) {
		vunmap(buffers);
		free_pages_of(pages);
	} else {
		kfree(buffers);
	}
}

static struct hrs_buffers *add_ring(struct hrs_buffers *buffers, const struct hrs_context *ctx,
				    struct hrs_address_spaces *spaces, u32 ring_bytes, int node)
{
	if (!buffers)
		return NULL;
	if (hrs_ring_init(&buffers->ring, ring_bytes, node)) {
		free_structure(buffers);
		return NULL;
	}
	buffers->unwinder.ctx = ctx;
	buffers->unwinder.spaces = spaces;
	return buffers;
}

struct hrs_buffers *hrs_buffers_create(const struct hrs_context *ctx,
				       struct hrs_address_spaces *spaces, int node)
{
	/* One piece spares the TLB. kvzalloc()'s second choice could get the recorder killed. */
	struct hrs_buffers *buffers = kzalloc_node(
		sizeof(*buffers), GFP_KERNEL_ACCOUNT | __GFP_NORETRY | __GFP_NOWARN, node);

	return add_ring(buffers ?: map_pages(false, node), ctx, spaces, ctx->config.ring_bytes,
			node);
}

struct hrs_buffers *hrs_buffers_create_stand_in(const struct hrs_context *ctx,
						struct hrs_address_spaces *spaces, int node)
{
	u32 ring_bytes = roundup_pow_of_two(ctx->room_needed + LEAST_ROOM);

	return add_ring(map_pages(true, node), ctx, spaces, ring_bytes, node);
}

void hrs_buffers_destroy(struct hrs_buffers *buffers)
{
	if (!buffers)
		return;
	hrs_ring_deinit(&buffers->ring);
	free_structure(buffers);
}
