// Allocates only through Rust's standard library.

use std::collections::HashMap;
use std::fmt;

struct Tag(u32);

impl fmt::Display for Tag {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&"x".repeat(self.0 as usize))
    }
}

#[inline(never)]
fn shout(line: &str) -> Vec<String> {
    line.split(' ').map(|word| word.to_uppercase()).collect()
}

#[inline(never)]
fn count(seen: &mut HashMap<String, u32>, round: u32) {
    *seen.entry(format!("{}", Tag(1 + round % 9))).or_insert(0) += 1;
}

fn main() {
    let mut seen = HashMap::new();
    let mut words = 0;
    for round in 0..1000 {
        words += shout("one two three").len();
        count(&mut seen, round);
    }
    println!("{} {}", words, seen.len());
}
