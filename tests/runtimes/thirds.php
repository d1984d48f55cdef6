<?php
// SPDX-License-Identifier: GPL-2.0-or-later
// Usage: thirds.php SECONDS [FIFO]. Spends them in each of a loop, zlib and a sleep, once FIFO closes.
require __DIR__ . '/clock.php';

const ROUNDS = 4;

function interpret($seconds)
{
    for ($finish = cpu_time() + $seconds; cpu_time() < $finish;) {
        for ($total = $number = 0; $number < 50000; $number++) {
            $total += $number * $number;
        }
    }
}

function compress($seconds)
{
    static $data;

    $data ??= random_bytes(30000);
    for ($finish = cpu_time() + $seconds; cpu_time() < $finish;) {
        // Some builds have no zlib.
        function_exists('gzdeflate') ? gzdeflate($data) : hash('whirlpool', $data);
    }
}

function rest($seconds)
{
    usleep((int) ($seconds * 1e6));
}

function main($seconds)
{
    for ($round = 0; $round < ROUNDS; $round++) {
        interpret($seconds / ROUNDS);
        compress($seconds / ROUNDS);
        rest($seconds / ROUNDS);
    }
}

if (isset($argv[2])) {
    // This gives a JIT compiler its work.
    main(0.005);
    file_get_contents($argv[2]);
}
main((float) $argv[1]);
