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
    /// It has had a request answered with success.
    proven: Arc<AtomicBool>,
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
            let oldest_stranger = open.iter().position(|connection| !connection.proven.load(Ordering::Relaxed));
            open.remove(oldest_stranger.unwrap_or(0)).inspect(|connection| connection.task.abort());
        }
        let (service, proven) = (TowerToHyperService::new(service.clone()), Arc::new(AtomicBool::new(false)));
        let witness = proven.clone();
        let observed = service_fn(move |request| {
            let (reply, witness) = (service.call(request), witness.clone());
            async move { reply.await.inspect(|it| _ = witness.fetch_or(it.status().is_success(), Ordering::Relaxed)) }
        });
        let task = tokio::spawn(async move {
            // A client that hangs up is no news.
            let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), observed).await;
        });
        open.push_back(Connection { task, proven });
    }
}
