use super::*;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tempfile::TempDir;

const WORDS: &str = "correct horse battery";

fn passphrase(text: &str) -> Passphrase {
    Passphrase::new(text.into()).unwrap()
}

fn empty_home() -> (TempDir, Keystore) {
    let folder = TempDir::new().unwrap();
    let keystore = Keystore::at(folder.path().join("home/keystore.json"));
    (folder, keystore)
}

fn with_one_key() -> (TempDir, Keystore, Pubkey) {
    let (folder, keystore) = empty_home();
    let address = keystore.generate_key(&passphrase(WORDS)).unwrap();
    (folder, keystore, address)
}

#[tokio::test]
async fn a_generated_key_signs_after_unlocking_and_after_export() {
    let (folder, keystore, address) = with_one_key();
    assert_eq!(keystore.public_keys(), Ok(vec![address]));
    let keys = keystore.unlock(&passphrase(WORDS)).unwrap();
    let signature = keys.get(&address).unwrap().sign(b"pay").await.unwrap();
    assert!(signature.verify(address.as_ref(), b"pay"));
    assert!(keys.get(&Pubkey::new_unique()).is_none());

    let exported = folder.path().join("agent.json");
    keys.export(&address, &exported).unwrap();
    assert_eq!(solana_keypair::read_keypair_file(&exported).unwrap().address(), address);
    assert!(keys.export(&address, &exported).is_err());

    #[cfg(unix)]
    for (path, mode) in [
        (keystore.path(), 0o600),
        (&keystore.backup_path(), 0o600),
        (&exported, 0o600),
        (keystore.path().parent().unwrap(), 0o700),
    ] {
        use std::os::unix::fs::MetadataExt;
        assert_eq!(path.metadata().unwrap().mode() & 0o777, mode, "{path:?}");
    }
}

#[test]
fn a_missing_keystore_has_no_keys_and_is_not_made_by_reading() {
    let (folder, keystore) = empty_home();
    assert_eq!(keystore.public_keys(), Ok(vec![]));
    assert_eq!(keystore.unlock(&passphrase(WORDS)).unwrap_err().code, ErrorCode::NotFound);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_wrong_passphrase_or_a_second_create_changes_nothing() {
    let (_folder, keystore) = empty_home();
    keystore.create(&passphrase(WORDS)).unwrap();
    let before = fs::read(keystore.path()).unwrap();
    let wrong = passphrase("wrong horse battery");
    assert_eq!(keystore.generate_key(&wrong).unwrap_err().code, ErrorCode::KeystoreLocked);
    assert!(keystore.create(&wrong).unwrap_err().message.contains("already exists"));
    assert_eq!(fs::read(keystore.path()).unwrap(), before);
}

#[test]
fn concurrent_writers_lose_no_key() {
    let (_folder, keystore) = empty_home();
    let generate = || Keystore::at(keystore.path()).generate_key(&passphrase(WORDS)).unwrap();
    let made = std::thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(generate)).map(|writer| writer.join().unwrap())
    });
    let kept = keystore.unlock(&passphrase(WORDS)).unwrap().public_keys();
    assert!(kept.len() == 3 && made.iter().all(|key| kept.contains(key)));
}

#[test]
fn changing_the_passphrase_leaves_no_copy_under_the_old_one() {
    let (_folder, keystore, address) = with_one_key();
    let left_by_a_crash = keystore.path().with_added_extension("tmp");
    fs::copy(keystore.path(), left_by_a_crash).unwrap();
    let new = passphrase("another long phrase");
    keystore.change_passphrase(&passphrase(WORDS), &new).unwrap();

    assert_eq!(keystore.unlock(&new).unwrap().public_keys(), [address]);
    assert_eq!(keystore.unlock(&passphrase(WORDS)).unwrap_err().code, ErrorCode::KeystoreLocked);
    let current = fs::read(keystore.path()).unwrap();
    for file in keystore.path().parent().unwrap().read_dir().unwrap() {
        let bytes = fs::read(file.unwrap().path()).unwrap();
        assert!(bytes.is_empty() || bytes == current);
    }
}

#[test]
fn the_backup_of_a_lost_or_cut_keystore_is_kept_and_has_the_newest_key() {
    let (_folder, keystore, address) = with_one_key();
    let points_at_backup = || {
        let error = keystore.generate_key(&passphrase(WORDS)).unwrap_err();
        assert!(error.message.contains("keystore.json.bak"), "{error}");
        assert_eq!(keystore.public_keys(), Err(error));
    };
    fs::write(keystore.path(), "").unwrap();
    points_at_backup();
    fs::remove_file(keystore.path()).unwrap();
    points_at_backup();
    fs::copy(keystore.backup_path(), keystore.path()).unwrap();
    assert_eq!(keystore.unlock(&passphrase(WORDS)).unwrap().public_keys(), [address]);
}

#[test]
fn an_edited_keystore_is_refused_with_its_cause() {
    let (_folder, keystore, _) = with_one_key();
    let original: Value = serde_json::from_slice(&fs::read(keystore.path()).unwrap()).unwrap();
    let secrets = BASE64_STANDARD.decode(original["secrets"].as_str().unwrap()).unwrap();
    let work_factor = secrets.windows(4).position(|bytes| bytes == b" 17\n").unwrap() + 1;
    let edited = |at: usize, byte: u8| {
        let mut secrets = secrets.clone();
        secrets[at] = byte;
        json!(BASE64_STANDARD.encode(secrets))
    };
    let last = secrets.len() - 1;
    for (field, value, cause) in [
        ("publicKeys", json!([Pubkey::new_unique().to_string()]), "do not match"),
        ("version", json!(2), "upgrade"),
        ("secrets", edited(work_factor, b'4'), "work factor"),
        ("secrets", edited(last, !secrets[last]), "corrupt"),
    ] {
        let mut file = original.clone();
        file[field] = value;
        fs::write(keystore.path(), file.to_string()).unwrap();
        let error = keystore.unlock(&passphrase(WORDS)).unwrap_err();
        assert!(error.code == ErrorCode::StoreError && error.message.contains(cause), "{error}");
    }
}

#[test]
fn a_passphrase_is_counted_in_characters_and_never_shown() {
    assert!(Passphrase::new("é".repeat(11)).is_err());
    assert!(Passphrase::new("é".repeat(12)).is_ok());
    assert!(!format!("{:?}", passphrase(WORDS)).contains("horse"));
    let in_the_wrong_variable = Passphrase::from_variables(None, Some(WORDS.into()));
    assert!(!in_the_wrong_variable.unwrap_err().message.contains("horse"));
}

#[test]
fn a_passphrase_file_reads_the_same_however_it_was_saved() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |bytes: &[u8]| {
        fs::write(&file, bytes).unwrap();
        Passphrase::from_variables(Some("".into()), Some(file.path().into()))
    };
    let windows = format!("\u{feff}{WORDS}\r\n");
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [WORDS.as_bytes(), format!("{WORDS}\n").as_bytes(), windows.as_bytes(), &utf16] {
        assert!(read(bytes).unwrap().unwrap().is_repeated_by(WORDS));
    }
    assert!(read(b"a first long line\nand more").unwrap_err().message.contains("several lines"));
    assert!(read(&[b'a'; 20_000]).unwrap_err().message.contains("16 KiB"));
    let both = Passphrase::from_variables(Some(WORDS.into()), Some(file.path().into()));
    assert!(both.unwrap_err().message.contains("both set"));
    assert!(Passphrase::from_variables(None, None).unwrap().is_none());
}
