//! HTTP requests to a URL that must not lead into the machine's own network.
//!
//! A URL often holds a secret, so no error or `Debug` output repeats any part of it.

use crate::{Error, Result};
use reqwest::{Method, RequestBuilder, redirect::Policy};
use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    time::Duration,
};
use url::{Host, Url};

/// Whether `address` is an ordinary one on the internet, by IANA's special-purpose registries.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let is_special = matches!(
        address.octets(),
        [0, ..] // this network
            | [100, 64..=127, ..] // carrier-grade NAT
            | [192, 0, 0, _] // protocol assignments
            | [192, 88, 99, _] // 6to4 relays
            | [198, 18..=19, ..] // benchmarking
            | [224..=255, ..] // multicast, reserved and broadcast
    );
    !(is_special
        || address.is_private()
        || address.is_loopback()
        || address.is_link_local()
        || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64 stands for the IPv4 address at its end.
        [0x64, 0xff9b, 0, 0, 0, 0, ..] => is_public_v4((address.to_bits() as u32).into()),
        // Protocol assignments (Teredo among them), documentation, and 6to4.
        [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, 0..=0xfff, ..] | [0x2002, ..] => false,
        [first, ..] => (0x2000..=0x3fff).contains(&first),
    }
}

/// A URL, and whether the owner allows it to be a private one.
#[derive(Clone)]
pub struct Destination {
    url: Url,
    allow_private: bool,
}

/// Why a request was not made.
#[derive(Debug)]
pub enum Blocked {
    /// The host's name gave no address. It may later.
    Unresolved,
    /// The request is not allowed.
    Refused(Error),
}

impl From<Blocked> for Error {
    fn from(blocked: Blocked) -> Self {
        match blocked {
            Blocked::Unresolved => Error::invalid("The URL's host name does not resolve."),
            Blocked::Refused(error) => error,
        }
    }
}

impl Destination {
    /// Checks all that can be checked without the network: the URL must be HTTPS to a public
    /// address. With `allow_private` it may be HTTPS or plain HTTP to a private one too.
    pub fn new(url: &str, allow_private: bool) -> Result<Self> {
        let url = Url::parse(url.trim())
            .map_err(|cause| Error::invalid(format!("The URL is malformed: {cause}.")))?;
        if !(url.scheme() == "https" || url.scheme() == "http" && allow_private) {
            return Err(Error::invalid(
                "The URL must start with https://, unless its host is private and allow_private is set.",
            ));
        }
        let destination = Destination { url, allow_private };
        match destination.url.host() {
            Some(Host::Ipv4(address)) => destination.admit(address.into())?,
            Some(Host::Ipv6(address)) => destination.admit(address.into())?,
            _ => {}
        }
        Ok(destination)
    }

    /// Resolves the host and starts a request that can reach only the addresses just checked.
    /// It uses no proxy and follows no redirect. `timeout` bounds the lookup, and then the request.
    ///
    /// Call `without_url` on the request's errors before showing them.
    pub async fn request(
        &self,
        method: Method,
        timeout: Duration,
    ) -> Result<RequestBuilder, Blocked> {
        let addresses = self.resolve(timeout).await.ok_or(Blocked::Unresolved)?;
        for address in &addresses {
            self.admit(address.ip()).map_err(Blocked::Refused)?;
        }
        let client = reqwest::Client::builder()
            .resolve_to_addrs(self.url.host_str().unwrap_or_default(), &addresses)
            .no_proxy()
            .redirect(Policy::none())
            .timeout(timeout)
            .user_agent(concat!("bursar/", env!("CARGO_PKG_VERSION")))
            .build()
            .map_err(|cause| Blocked::Refused(Error::invalid(cause.without_url().to_string())))?;
        Ok(client.request(method, self.url.clone()))
    }

    async fn resolve(&self, timeout: Duration) -> Option<Vec<SocketAddr>> {
        let url = self.url.clone();
        let lookup = tokio::task::spawn_blocking(move || url.socket_addrs(|| None).ok());
        tokio::time::timeout(timeout, lookup).await.ok()?.ok()?.filter(|found| !found.is_empty())
    }

    fn admit(&self, address: IpAddr) -> Result<()> {
        admit(address, self.url.scheme() == "https", self.allow_private)
    }
}

fn admit(address: IpAddr, is_https: bool, allow_private: bool) -> Result<()> {
    match is_public(address) {
        true if !is_https => Err(Error::invalid("The URL's host is public, so it needs https://.")),
        false if !allow_private => Err(Error::invalid(
            "The URL leads to a private address. If that is meant, the owner sets allow_private.",
        )),
        _ => Ok(()),
    }
}

impl fmt::Debug for Destination {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Destination").finish_non_exhaustive()
    }
}
