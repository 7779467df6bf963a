//! Accepts connections, and keeps idle or slow ones from using up the room of the rest.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, getrlimit};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

const MAX_CONNECTIONS: u64 = 2_048;
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(20);

struct Connection {
    task: JoinHandle<()>,
    proof: Proof,
}

/// Whether a connection has shown the token, or the session of somebody who has signed in.
#[derive(Clone, Default)]
pub(super) struct Proof(Arc<AtomicBool>);

impl Proof {
    pub fn give(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

pub(super) async fn accept<S>(listener: TcpListener, service: S)
where
    TowerToHyperService<S>:
        Service<hyper::Request<Incoming>, Response = warp::reply::Response, Error = Infallible, Future: Send>,
    S: Clone + Send + 'static,
{
    // The other half of the descriptors is for the store, the repositories and checks.
    let room = getrlimit(Resource::Nofile).current.map_or(MAX_CONNECTIONS, |limit| MAX_CONNECTIONS.min(limit / 2));
    let mut open = VecDeque::<Connection>::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(PAUSE_AFTER_ERROR).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        open.retain(|connection| !connection.task.is_finished());
        if open.len() as u64 >= room {
            let oldest_stranger = open.iter().position(|connection| !connection.proof.0.load(Ordering::Relaxed));
            open.remove(oldest_stranger.unwrap_or(0)).inspect(|connection| connection.task.abort());
        }
        let (service, proof) = (TowerToHyperService::new(service.clone()), Proof::default());
        let its_proof = proof.clone();
        let observed = service_fn(move |mut request: hyper::Request<Incoming>| {
            request.extensions_mut().insert(its_proof.clone());
            service.call(request)
        });
        let task = tokio::spawn(async move {
            // A client that hangs up is no news.
            let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), observed).await;
        });
        open.push_back(Connection { task, proof });
    }
}
