//! The figures that are the same on every machine.

use bursar_client::known::Cluster;
use bursar_client::policy::{PolicyDoc, Target};
use bursar_client::text::format_amount;
use bursar_tests::svm::{BURSAR, START, Seat, World, bursar_binary};

/// Prints the compute units of every instruction, a default wallet's rent and the program's size.
pub fn report() {
    println!("{:<48}{:>9}{:>9}", "Compute units", "used", "budget");
    for row in bursar_tests::units::measure() {
        let verdict = if row.units > row.budget { "  OVER" } else { "" };
        println!("  {:<46}{:>9}{:>9}{verdict}", row.name, row.units, row.budget);
    }
    println!("\nRent of a default wallet: {} SOL", format_amount(default_rent(), 9));
    println!("Size of the program: {} bytes", bursar_binary().len());
}

/// What all of the program's accounts must hold once there is one wallet, with the starter policy.
fn default_rent() -> u64 {
    let mut w = World::empty();
    let policy = PolicyDoc::starter().compile(&Target::new(Cluster::Local, START)).unwrap();
    let owner = w.person();
    w.seat = Seat::first(owner, "wallet");
    let create = w.creation(owner, "wallet", &policy);
    w.run(create);
    let accounts = w.svm.get_program_accounts(&BURSAR.id).into_iter();
    accounts.map(|(_, it)| w.svm.minimum_balance_for_rent_exemption(it.data.len())).sum()
}
