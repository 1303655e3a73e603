//! The daemon's side of one `Attach` stream.

use tokio::sync::mpsc::{Sender, UnboundedReceiver};
use tonic::{Status, Streaming};

use super::Order;
use crate::daemon::error::Error;
use crate::daemon::proto::{AttachRequest, AttachResponse};

/// Passes questions and answers on, until the client leaves or breaks a rule.
pub async fn converse(
    mut orders: UnboundedReceiver<Order>,
    inbound: &mut Streaming<AttachRequest>,
    outbound: &Sender<Result<AttachResponse, Status>>,
) -> Result<(), Status> {
    let mut turn = 0u32;
    loop {
        let order = tokio::select! {
            biased;
            order = orders.recv() => order,
            message = inbound.message() => return match message? {
                Some(message) => Err(out_of_turn(message.turn, "no question is open")),
                None => Ok(()),
            },
        };
        let (parts, timeout, answer) = match order {
            Some(Order::Ask { parts, timeout, answer }) => (parts, timeout, answer),
            Some(Order::Dismiss(error)) => return Err(error.into()),
            None => return Ok(()),
        };
        turn = turn.wrapping_add(1);
        let exchange = async {
            for part in parts {
                let question = AttachResponse { turn, message: Some(part) };
                if outbound.send(Ok(question)).await.is_err() {
                    return Ok(None);
                }
            }
            inbound.message().await
        };
        let exchanged = tokio::time::timeout(timeout, exchange).await;
        let Some(request) = exchanged.map_err(|_| Error::Late(timeout))?? else {
            return Ok(());
        };
        if request.turn != turn {
            return Err(out_of_turn(
                request.turn,
                &format!("the open question is that of turn {turn}"),
            ));
        }
        let message =
            request.message.ok_or_else(|| Error::invalid("message", "the message is empty"))?;
        // A job that has stopped meanwhile has no use for it.
        let _ = answer.send(message);
    }
}

fn out_of_turn(turn: u32, why: &str) -> Status {
    Error::Untimely(format!("an answer for turn {turn} is out of turn: {why}")).into()
}
