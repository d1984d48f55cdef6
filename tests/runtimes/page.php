<?php
// SPDX-License-Identifier: GPL-2.0-or-later
// A site with a quick page and a slow one.
require __DIR__ . '/clock.php';

class Site
{
    public function route($path)
    {
        echo 'took ', $path == '/slow' ? $this->slowPage() : 0, "\n";
    }

    private function slowPage()
    {
        $started = hrtime(true);
        for ($finish = cpu_time() + 0.1; cpu_time() < $finish;) {
            for ($total = $number = 0; $number < 50000; $number++) {
                $total += $number * $number;
            }
        }
        return hrtime(true) - $started;
    }
}

(new Site())->route($_SERVER['REQUEST_URI']);
