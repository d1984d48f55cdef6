// SPDX-License-Identifier: GPL-2.0-or-later
// Equal time in a method, two closures and a trait's method.
use std::time::{Duration, Instant};

macro_rules! work {
    ($rounds:expr) => {
        for round in 0..$rounds {
            let mut cell = 0u32;
            unsafe { std::ptr::write_volatile(&mut cell, round) };
        }
    };
}

struct Counter(u32);

trait Shape {
    fn area(&self);
}

impl Counter {
    #[inline(never)]
    fn count(&self) {
        work!(self.0);
    }
}

impl Shape for Counter {
    #[inline(never)]
    fn area(&self) {
        work!(self.0 + 1);
    }
}

#[inline(never)]
fn run(jobs: &[&dyn Fn()]) {
    for job in jobs {
        unsafe { std::ptr::read_volatile(job)() };
    }
    // Or the last call would be a jump.
    unsafe { std::ptr::read_volatile(&jobs) };
}

fn main() {
    let seconds: f64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let end = Instant::now() + Duration::from_secs_f64(seconds);
    let counter = Counter(500_000 + seconds as u32);

    while Instant::now() < end {
        counter.count();
        counter.area();
        run(&[&|| work!(counter.0 + 2), &|| work!(counter.0 + 3)]);
    }
}
