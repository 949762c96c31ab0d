//! Bursar's benchmarks. Run them with `cargo xtask bench`.

fn main() {
    for row in bursar_tests::units::measure() {
        println!("{:<48}{:>9}{:>9}", row.name, row.units, row.budget);
    }
}
