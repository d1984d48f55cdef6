<?php
// SPDX-License-Identifier: GPL-2.0-or-later
// Usage: deep.php DEPTH FUNCTIONS spin|rest SECONDS. The functions call each other in a ring.
require __DIR__ . '/clock.php';

function bottom()
{
    [, , , $how, $seconds] = $_SERVER['argv'];
    if ($how == 'rest') {
        usleep((int)($seconds * 1e6));
        return;
    }
    for ($finish = cpu_time() + $seconds; cpu_time() < $finish;) {
        for ($number = 0; $number < 10000; $number++);
    }
}

for ($n = 0, $links = ''; $n < $argv[2]; $n++) {
    $next = ($n + 1) % $argv[2];
    $links .= "function link_$n(\$left) { \$left ? link_$next(\$left - 1) : bottom(); }\n";
}
eval($links);
link_0($argv[1] - 1);
