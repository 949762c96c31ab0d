//! A stand-in for a node that goes down.

use axum::{Router, http::StatusCode, routing::post};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

/// Passes requests on to a node while it is up. It needs a runtime with worker threads.
pub struct Relay {
    pub url: String,
    state: Arc<State>,
}

struct State {
    is_down: AtomicBool,
    sends_left: AtomicUsize,
}

impl Relay {
    pub async fn to(node: &str) -> Relay {
        let state = Arc::new(State { is_down: false.into(), sends_left: usize::MAX.into() });
        let (shared, node) = (state.clone(), node.to_owned());
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        let pass = move |body: String| async move {
            let take = |left: usize| left.checked_sub(1);
            if body.contains("sendTransaction")
                && shared.sends_left.fetch_update(SeqCst, SeqCst, take).is_err()
            {
                shared.is_down.store(true, SeqCst);
            }
            if shared.is_down.load(SeqCst) {
                return Err(StatusCode::SERVICE_UNAVAILABLE);
            }
            let request = http.post(&node).header("content-type", "application/json").body(body);
            Ok(request.send().await.unwrap().text().await.unwrap())
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, Router::new().fallback(post(pass))).into_future());
        Relay { url, state }
    }

    pub fn set_down(&self, is_down: bool) {
        self.state.is_down.store(is_down, SeqCst);
    }

    pub fn is_down(&self) -> bool {
        self.state.is_down.load(SeqCst)
    }

    /// Goes down at the first transaction after this many.
    pub fn fail_after_sends(&self, count: usize) {
        self.state.sends_left.store(count, SeqCst);
    }
}
