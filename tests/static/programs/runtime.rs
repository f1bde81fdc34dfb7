// SPDX-License-Identifier: LGPL-2.1-or-later
// Rust names the C library's archives itself, in an order of its own.
fn opaque(x: f64) -> f64 {
    unsafe { std::ptr::read_volatile(&x) }
}

fn main() {
    println!("{}", opaque(1e16) + opaque(1.0) - opaque(1e16));
    for i in 1..40 {
        let x = opaque(i as f64 / 7.0);
        println!("{:x} {:x}", x.exp().to_bits(), x.tanh().to_bits());
    }
}
