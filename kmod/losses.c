// SPDX-License-Identifier: GPL-2.0-only
#include "losses.h"

static unsigned int slot_for(const struct hrs_losses *losses, enum hrs_loss_kind kind, u32 tid)
{
	unsigned int unused = kind;

	for (unsigned int at = HRS_LOSS_SLOTS - 1; tid && at >= HRS_LOSS_KINDS; at--) {
		if (!(losses->used & BIT_ULL(at)))
			unused = at;
		else if (losses->slots[at].tid == tid && losses->kinds[at] == kind)
			return at;
	}
	return unused;
}

void hrs_losses_add(struct hrs_losses *losses, enum hrs_loss_kind kind, const struct hrs_lost *lost)
{
	struct hrs_lost *sum;
	unsigned int at;

	raw_spin_lock(&losses->lock);
	at = slot_for(losses, kind, lost->tid);
	sum = &losses->slots[at];
	if (!(losses->used & BIT_ULL(at))) {
		*sum = (struct hrs_lost){ .record = { sizeof(*sum), HRS_RECORD_LOST, sizeof(*sum) },
					  .start_ns = lost->start_ns,
					  .cpu = lost->cpu };
		losses->kinds[at] = kind;
		WRITE_ONCE(losses->used, losses->used | BIT_ULL(at));
	}
	if (at >= HRS_LOSS_KINDS) {
		sum->pid = lost->pid;
		sum->tid = lost->tid;
		memcpy(sum->comm, lost->comm, sizeof(sum->comm));
	}
	sum->start_ns = min(sum->start_ns, lost->start_ns);
	sum->end_ns = max(sum->end_ns, lost->end_ns);
	sum->running_ns += lost->running_ns;
	sum->runnable_ns += lost->runnable_ns;
	sum->blocked_ns += lost->blocked_ns;
	raw_spin_unlock(&losses->lock);
}

ssize_t hrs_losses_read(struct hrs_losses *losses, struct iov_iter *to, bool *more)
{
	ssize_t total = 0;

	/* Only the reader clears a bit, so these stay in use. */
	for (u64 left = READ_ONCE(losses->used); left; left &= left - 1) {
		unsigned int at = __ffs64(left);
		enum hrs_loss_kind kind;
		struct hrs_lost lost;

		if (iov_iter_count(to) < sizeof(lost)) {
			*more = true;
			break;
		}
		raw_spin_lock_irq(&losses->lock);
		lost = losses->slots[at];
		kind = losses->kinds[at];
		WRITE_ONCE(losses->used, losses->used & ~BIT_ULL(at));
		raw_spin_unlock_irq(&losses->lock);
		if (copy_to_iter(&lost, sizeof(lost), to) != sizeof(lost)) {
			local_irq_disable();
			hrs_losses_add(losses, kind, &lost);
			local_irq_enable();
			*more = true;
			return total ?: -EFAULT;
		}
		total += sizeof(lost);
	}
	return total;
}
