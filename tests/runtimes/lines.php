<?php
// SPDX-License-Identifier: GPL-2.0-or-later
// Two lines that call nothing, and so never store their place; then collections. Each is timed.
require __DIR__ . '/clock.php';

function two_lines()
{
    $times = [cpu_time(), $total = 0];
    for ($number = 0; $number < 1500000; $number++) { $total += $number; }
    $times[1] = cpu_time();
    for ($number = 0; $number < 500000; $number++) { $total += $number; }
    printf("first_ns %d\nsecond_ns %d\n", ($times[1] - $times[0]) * 1e9, (cpu_time() - $times[1]) * 1e9);
}

function collect()
{
    $started = cpu_time();
    gc_collect_cycles();
    printf("collect_ns %d\n", (cpu_time() - $started) * 1e9);
}

two_lines();
// One large cycle.
$ring = $link = new stdClass();
for ($count = 0; $count < 5000; $count++) {
    $link = $link->next = (object) ['items' => array_map(fn () => new stdClass(), range(0, 30))];
}
$link->next = $ring;
unset($ring, $link);
collect();
