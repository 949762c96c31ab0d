use super::*;

async fn deliver(table: &str) -> crate::Result<()> {
    let webhook = Webhook::new("Webhook 1", &toml::from_str(table).unwrap())?;
    webhook.deliver(&notice(Kind::Denied, "no")).await
}

#[tokio::test]
async fn a_webhook_gets_the_kinds_it_names_signed() {
    let receiver = Receiver::start(|_, _| status(204));
    let settings = format!("[[webhooks]]\n{}kinds = ['fork']", receiver.table());
    let notifier = Notifier::from_settings(&toml::from_str(&settings).unwrap()).unwrap();
    let agent = Pubkey::new_unique();
    notifier.notify(notice(Kind::Confirmed, "paid"));
    notifier.notify(Notice { agent: Some(agent), ..notice(Kind::Fork, "taken back") });
    assert!(notifier.flush(PATIENCE).await);

    let [post] = &receiver.posts()[..] else { panic!("one post") };
    assert!(post.is_signed);
    assert_eq!(post.body["type"], "fork");
    assert_eq!(post.body["data"]["agent"], agent.to_string());
    assert_eq!(post.body["data"]["text"], "taken back");
}

#[tokio::test]
async fn a_busy_receiver_is_tried_again_under_the_same_id() {
    let receiver = Receiver::start(|earlier, _| status([429, 500, 200][earlier]));
    assert_eq!(deliver(&receiver.table()).await, Ok(()));
    let posts = receiver.posts();
    assert_eq!(posts.len(), 3);
    assert!(posts.iter().all(|post| post.is_signed && post.id == posts[0].id));
}

#[tokio::test]
async fn retries_end_and_neither_a_refusal_nor_a_redirect_gets_one() {
    for (code, attempts) in [(503, 5), (404, 1), (307, 1)] {
        let receiver = Receiver::start(move |_, _| status(code));
        let error = deliver(&receiver.table()).await.unwrap_err().message;
        assert!(error.contains(&format!("HTTP {code}")) && !error.contains("hush"), "{error}");
        assert_eq!(receiver.posts().len(), attempts);
    }
}

#[tokio::test]
async fn a_name_that_resolves_to_a_private_address_is_not_connected_to() {
    let socket = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    socket.set_nonblocking(true).unwrap();
    let table = format!("url = 'https://localhost:{}'", socket.local_addr().unwrap().port());
    assert!(deliver(&table).await.unwrap_err().message.contains("private address"));
    assert_eq!(socket.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}
