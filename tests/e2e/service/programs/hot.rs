mod work {
    #[inline(never)]
    pub fn spin(rounds: u64) -> u64 {
        (0..rounds).fold(1, |sum: u64, i| sum.wrapping_mul(31).wrapping_add(i ^ sum >> 3))
    }

    #[inline(never)]
    pub fn hoard(count: usize) -> Vec<Box<[u8; 48]>> {
        let mut boxes = Vec::with_capacity(count);
        for _ in 0..count {
            boxes.push(Box::new([1; 48]));
        }
        boxes
    }
}

fn main() {
    let one = std::env::args().count();
    println!("{} {}", work::spin(200_000_000 * one as u64), work::hoard(1000 * one).len());
}
