mod remote;
mod turnkey;

use super::*;
use solana_message::{Message, VersionedMessage, v0};

/// A legacy and a version 0 message in which `signer` is the second of two signers.
fn transaction_messages(signer: &Pubkey) -> [Vec<u8>; 2] {
    let payer = Pubkey::new_from_array([7; 32]);
    let transfer = [solana_system_interface::instruction::transfer(signer, &payer, 1)];
    let versioned = v0::Message::try_compile(&payer, &transfer, &[], Default::default()).unwrap();
    [Message::new(&transfer, Some(&payer)).serialize(), VersionedMessage::V0(versioned).serialize()]
}

async fn open_file(contents: &[u8]) -> Result<Pubkey> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, contents).unwrap();
    Ok(open(file.path().to_str().unwrap()).await?.address())
}

#[tokio::test]
async fn a_keypair_file_reads_the_same_however_it_was_saved() {
    let key = Keypair::new();
    let array = format!("{:?}", key.to_bytes());
    let windows = format!("\u{feff}{}\r\n", array.replace(' ', "\r\n  "));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let base58 = key.to_base58_string() + "\n";
    for contents in [array.as_bytes(), windows.as_bytes(), &utf16, base58.as_bytes()] {
        assert_eq!(open_file(contents).await, Ok(key.address()));
    }
}

#[tokio::test]
async fn a_bad_keypair_file_is_explained_but_never_quoted() {
    for (contents, cause) in [
        (String::new(), "64 bytes"),
        ("[\"hush\"]".into(), "64 bytes"),
        ("hush hush hush".into(), "64 bytes"),
        (format!("{:?}", [1; 32]), "64 bytes"),
        (format!("{:?}", [1; 64]), "damaged"),
    ] {
        let error = open_file(contents.as_bytes()).await.unwrap_err().message;
        assert!(error.contains(cause) && !error.contains("hush"), "{error}");
    }
    let missing = open("no/such/owner.json").await.err().unwrap();
    assert!(missing.message.contains("no/such/owner.json cannot be read"));
}

#[tokio::test]
async fn a_secret_pasted_in_place_of_a_path_is_not_repeated() {
    let key = Keypair::new();
    let array = format!("{:?}", key.to_bytes());
    for secret in [&key.to_base58_string(), &array, "hush hush hush", "https://hush@localhost"] {
        assert_eq!(open(secret).await.err(), Some(unrecognised()));
    }
    let error = open(&format!("turnkey://{}", key.to_base58_string())).await.err().unwrap();
    assert!(!error.message.contains(&key.to_base58_string()[..20]));
}

#[tokio::test]
async fn a_bare_address_points_to_unsigned() {
    let address = Keypair::new().address();
    let signer = open(&format!(" {address}\n")).await.unwrap();
    assert_eq!(signer.address(), address);
    assert!(signer.sign(b"pay").await.unwrap_err().message.contains("--unsigned"));
}

#[test]
fn only_the_local_owner_is_a_throwaway() {
    assert!(is_throwaway(&local_owner().address()));
    assert!(!is_throwaway(&Keypair::new().address()));
}

#[test]
fn a_ledger_account_is_chosen_as_in_the_solana_cli() {
    for (device, path) in [
        ("ledger", Some("m/44'/501'")),
        ("ledger?key=2", Some("m/44'/501'/2'")),
        ("ledger/?key=2'/0", Some("m/44'/501'/2'/0'")),
        ("ledger?key=1/2/3", None),
        ("ledger?key=", None),
        ("trezor", None),
    ] {
        assert_eq!(ledger::derivation_path(device).as_deref(), path, "{device}");
    }
}

#[cfg(not(feature = "ledger"))]
#[tokio::test]
async fn a_build_without_ledger_names_the_feature() {
    assert!(open("usb://ledger").await.err().unwrap().message.contains("bursar-client/ledger"));
}
