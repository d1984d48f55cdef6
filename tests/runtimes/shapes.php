<?php
// SPDX-License-Identifier: GPL-2.0-or-later
// Spins at the end of many kinds of stack, and prints each as PHP itself sees it.

namespace Geometrie;

require __DIR__ . '/clock.php';

// An entry of a trace has a function, and the place from which it was called.
function print_stack($trace)
{
    $frames = [];
    foreach ($trace as $depth => $call) {
        $caller = $trace[$depth + 1] ?? ['function' => 'require'];
        $name = in_array($caller['function'], ['require', 'eval']) ? '{main}' : $caller['function'];
        $class = isset($caller['class']) ? strtok($caller['class'], "\0") . '::' : '';
        $place = isset($call['file']) ? basename($call['file']) . ":$call[line]" : '<cfunc>';
        array_unshift($frames, "$class$name ($place)");
    }
    echo 'stack main;', implode(';', $frames), "\n";
}

function spin()
{
    print_stack(debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS));
    for ($finish = cpu_time() + 0.02; cpu_time() < $finish;) {
        for ($number = 0; $number < 5000; $number++);
    }
    return 0;
}

function inner_generator()
{
    yield spin();
}

function middle_generator()
{
    yield from inner_generator();
}

function outer_generator()
{
    yield from middle_generator();
}

function recurse($depth)
{
    if ($depth % 2) {
        return recurse($depth - 1);
    }
    return $depth ? recurse($depth - 1) : spin();
}

function called_back()
{
    return spin();
}

trait Rechnet
{
    public function 計算()
    {
        spin();
    }
}

class Form
{
    public static function neu()
    {
        return new static();
    }

    public function __call($name, $arguments)
    {
        spin();
    }

    public function __destruct()
    {
        spin();
    }
}

class Größe extends Form
{
    use Rechnet;

    public function __construct()
    {
        array_map(fn () => $this->計算(), [1]);
    }
}

function main()
{
    foreach (outer_generator() as $_);
    recurse(500);
    $pair = [1, 2];
    usort($pair, 'Geometrie\called_back');
    $form = Größe::neu();
    $form->missing();
    unset($form);
    (new class {
        public function run()
        {
            spin();
        }
    })->run();
    eval('\Geometrie\spin();');
    try {
        throw new \Exception();
    } catch (\Exception) {
        spin();
    }
    if (class_exists('Fiber')) {
        (new \Fiber('Geometrie\called_back'))->start();
    }
}

main();
