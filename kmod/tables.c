// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "params.h"
#include "tables.h"

#define MAX_TABLES 65536

void hrs_tables_init(struct hrs_tables *tables)
{
	xa_init_flags(&tables->by_id, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
}

void hrs_tables_deinit(struct hrs_tables *tables)
{
	struct hrs_table *table;
	unsigned long id;

	xa_for_each(&tables->by_id, id, table)
		kvfree(table);
	xa_destroy(&tables->by_id);
}

static size_t table_size(u32 nr_rows)
{
	return sizeof(struct hrs_table) + (size_t)nr_rows * sizeof(struct hrs_row);
}

int hrs_tables_add(struct hrs_tables *tables, const struct hrs_table_upload *upload)
{
	size_t size = table_size(upload->nr_rows);
	struct hrs_table *table;
	int err;
	u32 id;

	if (upload->format != HRS_TABLE_FORMAT)
		return -EPROTO;
	if (upload->reserved || !upload->nr_rows)
		return -EINVAL;
	if (tables->bytes + size > (u64)hrs_table_mb << 20)
		return -ENOSPC;
	table = kvmalloc(size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!table)
		return -ENOMEM;

	/* Our own copy is checked, since the caller could change its own meanwhile. */
	table->nr_rows = upload->nr_rows;
	if (copy_from_user(table->rows, u64_to_user_ptr(upload->rows), size - sizeof(*table)))
		err = -EFAULT;
	else if (!hrs_rows_are_valid(table->rows, table->nr_rows))
		err = -EINVAL;
	else
		err = xa_alloc(&tables->by_id, &id, table, XA_LIMIT(1, MAX_TABLES), GFP_KERNEL);
	if (err) {
		kvfree(table);
		return err == -EBUSY ? -ENOSPC : err;
	}
	tables->bytes += size;
	return id;
}

void hrs_tables_remove(struct hrs_tables *tables, unsigned long id)
{
	struct hrs_table *table = xa_erase(&tables->by_id, id);

	tables->bytes -= table_size(table->nr_rows);
	kvfree_rcu(table, rcu);
}
