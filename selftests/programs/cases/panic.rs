// SPDX-License-Identifier: GPL-2.0-only
// Odd calls of panic::target panic; even ones return n + 100: 10 calls, 5 returns.
use std::panic;

#[inline(never)]
extern "C" fn opaque(n: i64) -> i64 {
    unsafe { std::ptr::read_volatile(&n) }
}

#[inline(never)]
fn target(n: i64) -> i64 {
    if n & 1 == 1 {
        panic::resume_unwind(Box::new(n));
    }
    opaque(n + 100)
}

fn main() {
    let sum: i64 = (0..10)
        .map(|i| panic::catch_unwind(|| target(opaque(i))).unwrap_or(-i))
        .sum();
    assert_eq!(sum, 495);
    println!("ok");
}
