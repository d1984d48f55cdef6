/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "recording/recording.h"

/*
 * Gives all of a recording's samples the weight that they added to its length. Threads that ran at
 * one instant share it. An instant at which none ran goes to the waits that then held things up.
 */
void latency_reweigh(const struct recording *recording, struct sample *samples, size_t count);
