//! The work that the daemon must finish before it exits, and the two signals of its shutdown.

use tokio::sync::RwLock;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use vantage_protocol::{ErrorCode, Problem};

#[derive(Default)]
pub struct Lifecycle {
    /// Accepting a run takes the read lock, and stopping takes the write lock. So no run starts during a stop.
    pub(crate) admission: RwLock<()>,
    /// The runs, and all other work that a shutdown waits for.
    pub(crate) tasks: TaskTracker,
    /// Cancelled when the shutdown begins. That interrupts every run.
    pub(crate) stopping: CancellationToken,
    /// Cancelled after `stopping`, when every run has sent its last event.
    pub(crate) stopped: CancellationToken,
}

impl Lifecycle {
    pub async fn until_stopping(&self) {
        self.stopping.cancelled().await;
    }

    pub async fn until_stopped(&self) {
        self.stopped.cancelled().await;
    }

    /// Waits for `work`, which may take minutes, but gives up when the shutdown begins.
    pub async fn unless_stopping<T>(&self, work: impl Future<Output = Result<T, Problem>>) -> Result<T, Problem> {
        self.stopping.run_until_cancelled(work).await.unwrap_or_else(|| Err(stopping()))
    }

    /// Runs `work` in a task of its own, so that a client that disconnects cannot stop it half-way.
    pub async fn spawn_uncancellable<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Problem>> + Send + 'static,
    ) -> Result<T, Problem> {
        let panicked =
            |_| ErrorCode::Internal.because("Vantage had an internal error. The daemon's log has the details.");
        self.tasks.spawn(work).await.map_err(panicked)?
    }

    /// Waits for the runs to end after a stop, and then ends every stream of events.
    pub async fn drain(&self) {
        self.tasks.close();
        self.tasks.wait().await;
        self.stopped.cancel();
    }
}

pub(crate) fn stopping() -> Problem {
    ErrorCode::DaemonUnavailable.because("The daemon is stopping. Send the request again.")
}
