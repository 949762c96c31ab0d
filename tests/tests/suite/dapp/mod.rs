//! Bursar as other programs and their clients see it.

mod idl;
mod pda_agent;
mod pda_owner;

use anchor_lang::{InstructionData, ToAccountMetas};
use bursar_client::Pubkey;
use bursar_fixture::{add_bursar, add_program};
use solana_instruction::Instruction;
use solana_program_test::{ProgramTest, ProgramTestContext};

/// A chain with Bursar and the example program.
async fn start() -> ProgramTestContext {
    let mut test = ProgramTest::default();
    add_bursar(&mut test);
    add_program(
        &mut test,
        subscriptions::ID,
        include_bytes!("../../../programs/artifacts/subscriptions.so"),
    );
    test.start_with_context().await
}

/// An instruction of the example program.
fn call(accounts: impl ToAccountMetas, data: impl InstructionData) -> Instruction {
    Instruction::new_with_bytes(subscriptions::ID, &data.data(), accounts.to_account_metas(None))
}

async fn lamports(context: &ProgramTestContext, address: Pubkey) -> u64 {
    context.banks_client.get_balance(address).await.unwrap()
}

#[track_caller]
fn assert_refused(sent: bursar_fixture::Result<Vec<String>>, code: impl Into<u32>) {
    let error = sent.expect_err("the transaction is refused");
    assert_eq!(error.code(), Some(code.into()), "{error}");
}
