use crate::{Error, Result};
use std::fmt;
use url::{Host, Url};

/// The address of an RPC node. It displays as its host alone, since the rest may hold a key.
#[derive(Clone, PartialEq, Eq)]
pub struct Endpoint(Url);

impl Endpoint {
    /// Reads a URL, `devnet` or `mainnet`. Plain HTTP is for this machine only.
    pub fn parse(text: &str) -> Result<Endpoint> {
        let text = match text.trim() {
            "devnet" => "https://api.devnet.solana.com",
            "mainnet" | "mainnet-beta" => "https://api.mainnet-beta.solana.com",
            url => url,
        };
        let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let endpoint = Endpoint(url.ok_or_else(|| {
            Error::invalid(
                "An RPC endpoint must be `devnet`, `mainnet` or a URL that starts with https://.",
            )
        })?);
        if endpoint.0.scheme() == "http" && !endpoint.is_loopback() {
            return Err(Error::invalid(format!(
                "The RPC endpoint {endpoint} is plain HTTP, so anyone on the way could alter its answers. Use https://."
            )));
        }
        Ok(endpoint)
    }

    /// Whether it is on this machine.
    pub fn is_loopback(&self) -> bool {
        match self.0.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            Some(Host::Domain(name)) => name == "localhost",
            None => false,
        }
    }

    pub(super) fn url(&self) -> Url {
        self.0.clone()
    }

    /// `text` without the parts of this URL that could be a key, in case a node echoes them.
    pub(super) fn redact(&self, text: &str) -> String {
        let after_host = &self.0[url::Position::BeforePath..];
        let parts = after_host
            .split(['/', '?', '&', '='])
            .chain(self.0.password())
            .chain([self.0.username()]);
        parts.filter(|part| part.len() >= 8).fold(text.into(), |text, part| text.replace(part, "…"))
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0[url::Position::BeforeHost..url::Position::AfterPort])
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_this_machine_only() {
        for url in ["http://127.0.0.1:8899", "http://localhost:1", "http://[::1]/", "mainnet"] {
            assert!(Endpoint::parse(url).is_ok(), "{url}");
        }
        for url in ["http://rpc.example", "http://localhost.example", "ws://127.0.0.1", "testnet"] {
            assert!(Endpoint::parse(url).is_err(), "{url}");
        }
    }

    #[test]
    fn keys_in_a_url_are_never_shown() {
        let url = "https://user:hunter2hunter2@rpc.example/v2/path-secret?api-key=query-secret";
        let endpoint = Endpoint::parse(url).unwrap();
        assert_eq!(format!("{endpoint} {endpoint:?}"), "rpc.example rpc.example");
        assert_eq!(endpoint.redact("bad key query-secret"), "bad key …");
        assert!(
            !Endpoint::parse(&url.replace("https", "http")).unwrap_err().message.contains("secret")
        );
    }
}
