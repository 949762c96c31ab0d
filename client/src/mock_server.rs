//! A loopback HTTP server for tests, which answers one request on each connection.

use reqwest::header::{CONTENT_LENGTH, HeaderMap, HeaderName};
use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
};

pub struct Request {
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

/// A status and a body. Every reply also has a `Location` and a `Retry-After` of zero.
pub type Reply = (u16, String);

/// Serves until the process ends, and returns the port. `wrap` can add TLS.
pub fn serve<Stream: Read + Write>(
    wrap: impl Fn(TcpStream) -> Stream + Send + 'static,
    handle: impl Fn(Request) -> Reply + Send + 'static,
) -> u16 {
    let socket = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = socket.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for stream in socket.incoming().flatten() {
            // A client may hang up, as it should on a certificate that it does not trust.
            answer(&mut wrap(stream), &handle).ok();
        }
    });
    port
}

fn answer(stream: &mut (impl Read + Write), handle: impl Fn(Request) -> Reply) -> io::Result<()> {
    let mut reader = BufReader::new(&mut *stream);
    let mut lines = reader.by_ref().lines();
    let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
    let mut headers = HeaderMap::new();
    for line in lines {
        let line = line?;
        let Some((name, value)) = line.split_once(": ") else { break };
        headers.insert(name.parse::<HeaderName>().unwrap(), value.parse().unwrap());
    }
    let length = headers.get(CONTENT_LENGTH).map_or(0, |n| n.to_str().unwrap().parse().unwrap());
    let body = io::read_to_string(reader.take(length))?;
    let path = first.split(' ').nth(1).unwrap().to_owned();
    let (status, body) = handle(Request { path, headers, body });
    let fixed = "connection: close\r\nlocation: /moved\r\nretry-after: 0";
    write!(
        stream,
        "HTTP/1.1 {status} -\r\n{fixed}\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )?;
    stream.flush()
}
