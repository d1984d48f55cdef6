// SPDX-License-Identifier: GPL-2.0-only
#define HRS_CHAIN_PAGED
#include "chain_ruby.c" // NOLINT(bugprone-suspicious-include)
