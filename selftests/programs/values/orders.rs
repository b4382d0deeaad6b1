// SPDX-License-Identifier: GPL-2.0-only
// A structure whose members Rust puts in an order of its own; see saw.h.
use std::hint::black_box;

pub struct Order {
    small: u8,
    total: i64,
    count: u16,
    name: &'static str,
}

#[inline(never)]
fn saw(name: &str, first: i64, second: i64) {
    println!("{name} {first} {second}");
}

// members: u:orders::price(a=order->count, b=order->total)
// text: u:orders::price(a=order->name.length, b=order->small)
#[inline(never)]
pub fn price(order: &Order, rounds: i64) -> i64 {
    saw("members", order.count as i64, order.total);
    saw("text", order.name.len() as i64, order.small as i64);
    let mut n = 0;
    while n < rounds {
        saw("loop", n, rounds); // loop: line:@(n, rounds)
        n += 1;
    }
    n
}

fn main() {
    let order = Order { small: 3, total: -900, count: 12, name: "tea" };
    black_box(price(black_box(&order), black_box(3)));
}
