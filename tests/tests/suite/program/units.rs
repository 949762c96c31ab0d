//! Compute units are the same on every run, so a rise is a failure.

#[test]
fn no_instruction_passes_its_budget() {
    let measured = bursar_tests::units::measure();
    for it in &measured {
        println!("{:>9} of {:>9}  {}", it.units, it.budget, it.name);
    }
    let over: Vec<_> = measured.iter().filter(|it| it.units > it.budget).collect();
    assert!(over.is_empty(), "{over:#?}");
}
