use super::*;
use crate::notice::notifier::QUEUE_LENGTH;
use std::sync::mpsc;

#[tokio::test]
async fn a_callback_gets_notices_in_order_even_after_it_panics() {
    let (seen, texts) = mpsc::channel();
    let notifier = Notifier::default().with(move |notice: &Notice| {
        assert_ne!(notice.text, "poison");
        seen.send(notice.text.clone()).unwrap();
    });
    for text in ["one", "poison", "two"] {
        notifier.clone().notify(notice(Kind::Confirmed, text));
    }
    assert!(notifier.flush(PATIENCE).await);
    assert_eq!(texts.try_iter().collect::<Vec<_>>(), ["one", "two"]);
}

#[tokio::test]
async fn a_stuck_channel_blocks_nobody_and_keeps_room_for_an_alarm() {
    let (release, gate) = mpsc::channel::<()>();
    let gate = Mutex::new(gate);
    let (seen, kinds) = mpsc::channel();
    let (seen_by_other, other_kinds) = mpsc::channel();
    let notifier = Notifier::default()
        .with(move |notice: &Notice| {
            gate.lock().unwrap().recv().unwrap_err();
            seen.send(notice.kind).unwrap();
        })
        .with(move |notice: &Notice| seen_by_other.send(notice.kind).unwrap());
    for _ in 0..2 * QUEUE_LENGTH {
        notifier.notify(notice(Kind::Denied, "no"));
    }
    notifier.notify(notice(Kind::UnknownSpend, "theft"));
    assert_eq!(other_kinds.recv_timeout(PATIENCE), Ok(Kind::Denied));
    assert!(!notifier.flush(Duration::from_millis(10)).await);

    drop(release);
    assert!(notifier.flush(PATIENCE).await);
    let kinds: Vec<_> = kinds.try_iter().collect();
    assert!(kinds.len() <= QUEUE_LENGTH);
    assert_eq!(kinds.last(), Some(&Kind::UnknownSpend));
}
