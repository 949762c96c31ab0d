use super::*;
use bursar_tests::network::{SOL, stranger};
use std::path::PathBuf;
use std::process::Output;

const PASSPHRASE: &str = "correct horse battery";
/// A relative path, with what a shell, JSON and TOML each treat specially.
const HOME: &str = r#"it's a "home" \ $(x)"#;

/// An owner's terminal, in which a wallet has been made and funded.
struct Terminal {
    network: Network,
    folder: tempfile::TempDir,
}

impl Terminal {
    async fn open() -> Terminal {
        let terminal =
            Terminal { network: Network::start().await, folder: tempfile::tempdir().unwrap() };
        for line in ["create shop", "fund shop 1"] {
            stdout(terminal.bursar(line).output().await.unwrap());
        }
        terminal
    }

    fn bursar(&self, line: &str) -> Command {
        self.run(binary("bursar"), line)
    }

    fn run(&self, program: PathBuf, line: &str) -> Command {
        let mut bursar = command(program);
        bursar.args(line.split(' ')).current_dir(&self.folder).env("BURSAR_HOME", HOME);
        bursar.env("BURSAR_RPC", self.network.url()).env("BURSAR_PASSPHRASE", PASSPHRASE);
        bursar
    }

    /// Starts a server as a client would, from a shell that has the passphrase too, and pays.
    async fn assert_pays(&self, server: &Value) {
        let mut bridge = command(server["command"].as_str().unwrap());
        bridge.args(server["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()));
        for (name, value) in server["env"].as_object().unwrap() {
            bridge.env(name, value.as_str().unwrap());
        }
        bridge.env("BURSAR_PASSPHRASE", "that of another keystore");
        let (bridge, to) = (Session::start(bridge).await, stranger());
        assert_ends(&bridge.pay(to, "0.1").await, "confirmed");
        assert_eq!(self.network.lamports(to).await, SOL / 10);
    }
}

fn stdout(output: Output) -> String {
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// The server that a shell would give to `claude mcp add` for this line.
async fn through_shell(line: &str) -> Value {
    let script = format!("claude() {{ printf '%s\\n' \"$@\"; }}; {line}");
    let words = stdout(Command::new("sh").args(["-c", &script]).output().await.unwrap());
    let (options, launch) = words.split_once("--transport\nstdio\nbursar\n--\n").unwrap();
    let env = options.split("--env\n").skip(1).map(|pair| pair.trim_end().split_once('=').unwrap());
    let launch: Vec<_> = launch.lines().collect();
    json!({ "command": launch[0], "args": launch[1..], "env": env.collect::<Value>() })
}

#[tokio::test]
async fn every_clients_setting_starts_a_bridge_that_can_pay() {
    let terminal = Terminal::open().await;
    let setting = async |client| {
        let mut connect = terminal.bursar("connect --owner owner-key.json");
        let printed = stdout(connect.arg(client).output().await.unwrap());
        assert!(!printed.contains(PASSPHRASE) && !printed.contains("owner-key"), "{printed}");
        printed
    };
    let from_json =
        |text: String| serde_json::from_str::<Value>(&text).unwrap()["mcpServers"]["bursar"].take();
    let server = from_json(setting("claude-desktop").await);
    assert!(server["command"].as_str().unwrap().ends_with("bursar-mcp"));
    terminal.assert_pays(&server).await;

    let mut cursor = from_json(setting("cursor").await);
    assert_eq!(cursor.as_object_mut().unwrap().remove("type").unwrap(), "stdio");
    let codex: Value = toml::from_str(&setting("codex").await).unwrap();
    let claude_code = through_shell(&setting("claude-code").await).await;
    assert_eq!([&cursor, &codex["mcp_servers"]["bursar"], &claude_code], [&server; 3]);

    let saved = std::fs::metadata(server["env"]["BURSAR_PASSPHRASE_FILE"].as_str().unwrap());
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&saved.unwrap()) & 0o777, 0o600);
}

#[tokio::test]
async fn a_lone_cli_serves_as_the_bridge_with_the_owners_own_passphrase_file() {
    let terminal = Terminal::open().await;
    let alone = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let bursar = alone.path().join("bursar");
    std::fs::hard_link(binary("bursar"), &bursar).unwrap();
    let connect = async |passphrase: &str| {
        std::fs::write(terminal.folder.path().join("secret"), passphrase).unwrap();
        let mut connect = terminal.run(bursar.clone(), "connect codex --json --wallet shop");
        connect.env_remove("BURSAR_PASSPHRASE").env("BURSAR_PASSPHRASE_FILE", "secret");
        serde_json::from_slice::<Value>(&connect.output().await.unwrap().stdout).unwrap()
    };
    assert_ends(&connect("not the right one").await, "KEYSTORE_LOCKED");

    let server = connect(PASSPHRASE).await;
    assert_eq!(server["args"], json!(["mcp", "--enable", "transfer", "--wallet", "shop"]));
    terminal.assert_pays(&server).await;
    assert!(!terminal.folder.path().join(HOME).join("passphrase").exists());
}
