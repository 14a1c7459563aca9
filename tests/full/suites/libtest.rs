// An iteration takes two instructions for each round, and a few for the harness's loop.
#![feature(test)]
extern crate test;

fn spin(rounds: u64) {
    unsafe { std::arch::asm!("2: dec {0}", "jnz 2b", inout(reg) rounds => _) }
}

#[bench]
fn spin_2000(bencher: &mut test::Bencher) {
    bencher.iter(|| spin(2000))
}

#[bench]
fn spin_3000(bencher: &mut test::Bencher) {
    bencher.iter(|| spin(3000))
}
