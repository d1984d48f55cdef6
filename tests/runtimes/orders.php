<?php
// SPDX-License-Identifier: GPL-2.0-or-later
// Usage: orders.php ROUNDS REST-SECONDS. A fixed amount of a service's work, about 15 frames deep.

class Order
{
    private $lines = [];

    public function __construct($number)
    {
        for ($line = 0; $line < 10; $line++) {
            $this->lines[] = ["item $line", $number % 7 + $line];
        }
    }

    public function total()
    {
        return array_sum(array_column($this->lines, 1));
    }

    public function render()
    {
        sort($this->lines);
        return implode(', ', array_map(fn ($line) => "$line[0]: $line[1]", $this->lines));
    }
}

class Handler
{
    public function handle($number)
    {
        $order = new Order($number);
        return "{$order->render()} = {$order->total()}";
    }
}

class Layer
{
    public function __construct(private $inner)
    {
    }

    public function handle($number)
    {
        return $this->inner->handle($number);
    }
}

function main($rounds, $rest_seconds)
{
    for ($application = new Handler(), $depth = 0; $depth < 10; $depth++) {
        $application = new Layer($application);
    }
    foreach ([[0, 7], [$rest_seconds, 3], [0, 10]] as [$rest, $share]) {
        sleep($rest);
        $started = hrtime(true);
        for ($number = 0; $number < $rounds * $share; $number++) {
            $application->handle($number);
        }
    }
    echo 'wall_ns ', hrtime(true) - $started, "\n";
}

main((int) $argv[1], (int) $argv[2]);
