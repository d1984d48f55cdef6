// SPDX-License-Identifier: GPL-2.0-or-later
/* Two static functions called look_up: 90% of the time is in that of orders. */
void serve_orders(void);
void serve_users(void);

int main(void)
{
	for (int round = 0; round < 50; round++) {
		serve_orders();
		serve_users();
	}
	return 0;
}
