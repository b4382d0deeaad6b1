// SPDX-License-Identifier: GPL-2.0-only
//! Rust's structures, whose members the compiler reorders. The output is as in show.h.

#[derive(Clone, Copy)]
pub enum State {
    Open,
    Paid,
}

pub struct Customer {
    vip: bool,
    name: &'static str,
}

pub struct Order<'a> {
    lines: u8,
    total: i64,
    state: State,
    weights: [u16; 3],
    customer: &'a Customer,
}

macro_rules! show {
    ($source:literal, $value:expr) => {
        println!("ship\t{}\t{:?}", $source, $value)
    };
}

#[no_mangle]
#[inline(never)]
pub fn ship(order: &Order, days: i32) {
    show!("order.lines", order.lines);
    show!("order->total", order.total);
    show!("order.state", order.state as u8);
    show!("order.weights[2]", order.weights[2]);
    show!("order.customer.vip", order.customer.vip as u8);
    show!("order.customer.name", order.customer.name);
    show!("days", days);
}

fn main() {
    let count = std::env::args().count();
    let customer = Customer { vip: count == 1, name: &"Ada Lovelace"[..count + 2] };
    let state = if count == 1 { State::Paid } else { State::Open };
    let order = Order { lines: 3, total: -1250, state, weights: [1, 2, 700], customer: &customer };
    // A call through a pointer that the compiler cannot see keeps the function's signature.
    let call: fn(&Order, i32) = unsafe { std::ptr::read_volatile(&(ship as fn(&Order, i32))) };

    call(&order, -(count as i32));
}
