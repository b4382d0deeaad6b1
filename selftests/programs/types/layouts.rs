// SPDX-License-Identifier: GPL-2.0-only
// Rust leaves open how a structure is passed, and LLVM removes what is not used.
//
// Run:   tracectl trace 'u:layouts::*(*)' -- ./layouts
// Right: mixed(text=<an address>, text_2=2, n=3, pair=2, pair_2=1, last=7) = -6, or null
//        from pair on, with a note; scaled(_unused=null, value=21) = 63.
use std::hint::black_box;

struct Pair {
    small: u32,
    large: u64,
}

#[inline(never)]
fn mixed(text: &str, n: i32, pair: Pair, last: u8) -> i32 {
    black_box((text, pair.small, pair.large, last));
    n - 9
}

#[inline(never)]
fn scaled(_unused: u64, value: u64) -> u64 {
    value * 3
}

fn main() {
    let pair = Pair { small: 1, large: 2 };

    black_box(mixed(black_box("hi"), black_box(3), black_box(pair), black_box(7)));
    black_box(scaled(black_box(11), black_box(21)));
}
