// SPDX-License-Identifier: GPL-2.0-only
//
// A function has the same name in the source under either of Rust's manglings.
struct Account(i64);

impl Account {
    fn total(&self) -> i64 {
        self.0
    }
}

fn pick<T>(value: T) -> T {
    value
}

fn main() {
    pick(1u8);
    pick(Account(2).total());
}
