/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_TABLES_H
#define HRS_TABLES_H

#include <linux/xarray.h>

#include <hrsampler/device.h>
#include <hrsampler/x86/step.h>

/* One file's unwind rules. It never changes, and is freed after an RCU grace period. */
struct hrs_table {
	struct rcu_head rcu;
	u32 nr_rows;
	struct hrs_row rows[];
};

/* The lock of the address spaces guards it. */
struct hrs_tables {
	struct xarray by_id;
	u64 bytes;
};

void hrs_tables_init(struct hrs_tables *tables);
void hrs_tables_deinit(struct hrs_tables *tables);

/* Returns the new table's id, which is at least 1. */
int hrs_tables_add(struct hrs_tables *tables, const struct hrs_table_upload *upload);
/* No mapping may refer to the table any more. */
void hrs_tables_remove(struct hrs_tables *tables, unsigned long id);

static inline const struct hrs_table *hrs_tables_find(struct hrs_tables *tables, unsigned long id)
{
	return xa_load(&tables->by_id, id);
}

#endif
