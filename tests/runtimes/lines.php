<?php
// SPDX-License-Identifier: GPL-2.0-or-later
// Two lines that call nothing, and so never store their place; then collections. Each is timed.
require __DIR__ . '/clock.php';

function two_lines()
{
    $times = [cpu_time(), $total = 0];
    for ($number = 0; $number < 900000; $number++) { $total += $number; }
    $times[1] = cpu_time();
    for ($number = 0; $number < 300000; $number++) { $total += $number; }
    printf("first_ns %d\nsecond_ns %d\n", ($times[1] - $times[0]) * 1e9, (cpu_time() - $times[1]) * 1e9);
}

function collect()
{
    $started = cpu_time();
    gc_collect_cycles();
    printf("collect_ns %d\n", (cpu_time() - $started) * 1e9);
}

two_lines();
for ($cycles = []; count($cycles) < 60000;) {
    $cycles[] = $cycle = new stdClass();
    $cycle->self = $cycle;
}
unset($cycles, $cycle);
collect();
