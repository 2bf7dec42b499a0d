//! The workflow of one attempt, and the activity in which a worker makes it.

use ralph_engine::fleet::{Report, Ticket, Try, Worker};
use std::{sync::Arc, time::Duration};
use temporalio_client::{RetryPolicy, WorkflowSignalOptions, errors::WorkflowInteractionError};
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::{
    ActivityCancellationType, ActivityOptions, SyncWorkflowContext, WorkflowContext, WorkflowResult,
    activities::{ActivityContext, ActivityError},
};
use tokio::{sync::mpsc, time::sleep};

pub const HEARTBEAT: Duration = Duration::from_secs(1);
/// A worker that is silent for this long has lost the attempt. A machine that builds on every core, or swaps, can miss
/// many beats in a row.
const SILENCE: Duration = Duration::from_secs(30);
/// The wait before another try. A worker that was only cut off hands in its work in this time, and the next try carries
/// on from that.
const HANDOVER: Duration = Duration::from_secs(4);
/// The most tries of one attempt. All tries share one history, and the engine bounds its reports so that this many fit.
const MOST_TRIES: u32 = 5;
/// Temporal requires a time limit. This one is generous, because the attempt has its own and may wait out a weekly
/// usage limit.
const LONGEST_TRY: Duration = Duration::from_hours(30 * 24);
/// How long reports are offered to a server that does not take them.
const LONGEST_OUTAGE: Duration = Duration::from_hours(1);

#[workflow]
#[derive(Default)]
pub struct Attempt;

#[workflow_methods]
impl Attempt {
    #[run(name = "RalphAttempt")]
    pub async fn run(context: &mut WorkflowContext<Self>, ticket: Ticket) -> WorkflowResult<String> {
        let retries =
            RetryPolicy::builder().initial_interval(HANDOVER).backoff_coefficient(1.0).maximum_attempts(MOST_TRIES);
        let options = ActivityOptions::with_start_to_close_timeout(LONGEST_TRY)
            .heartbeat_timeout(ticket.worker_timeout.unwrap_or(SILENCE))
            .retry_policy(retries.build())
            .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
            // Otherwise whoever runs the workflow takes the activity too, and the load is uneven.
            .do_not_eagerly_execute(true);
        Ok(context.execute_activity(Jobs::serve, ticket, options.build()).await?)
    }

    /// The handler does nothing, because a report is sent only so that it is recorded in the workflow's history.
    #[signal]
    pub fn report(&mut self, _context: &mut SyncWorkflowContext<Self>, _report: Report) {}
}

#[derive(Clone)]
pub struct Jobs {
    pub worker: Arc<Worker>,
    pub stop: ralph_exec::Cancel,
}

#[activities]
impl Jobs {
    #[activity]
    pub async fn serve(self: Arc<Self>, context: ActivityContext, ticket: Ticket) -> Result<String, ActivityError> {
        let (outbox, reports) = mpsc::unbounded_channel();
        let (worker, seen) = (self.worker.clone(), context.clone());
        let working = tokio::task::spawn_blocking(move || {
            let (is_called_off, report) = (&|| seen.is_cancelled(), &|report| drop(outbox.send(report)));
            worker.serve(&Try { ticket: &ticket, number: seen.info().attempt, is_called_off, report })
        });
        // The reports are all in the history before the activity ends it.
        let reported = async { tokio::join!(working, self.forward(&context, reports)).0 };
        let beating = async {
            loop {
                context.record_heartbeat(()).await.ok();
                sleep(HEARTBEAT).await;
            }
        };
        let served = tokio::select! { served = reported => served, never = beating => never };
        served?.map_err(|error| {
            std::io::Error::other(format!("on {}, {error}. {}", self.worker.settings.name, error.hint)).into()
        })
    }
}

impl Jobs {
    async fn forward(&self, context: &ActivityContext, mut reports: mpsc::UnboundedReceiver<Report>) {
        let Some(workflow) = context.workflow_handle::<attempt::Run>() else { return };
        let mut count = 0;
        while let Some(report) = reports.recv().await {
            count += 1;
            let began = tokio::time::Instant::now();
            loop {
                // The id lets the server drop a report that it has taken already.
                let once = WorkflowSignalOptions::builder().request_id(format!("{}-{count}", report.from)).build();
                match workflow.signal(Attempt::report, report.clone(), once).await {
                    Ok(()) => break,
                    Err(WorkflowInteractionError::NotFound(_)) => return,
                    Err(_) if self.stop.is_cancelled() || began.elapsed() > LONGEST_OUTAGE => return,
                    Err(_) => sleep(HEARTBEAT).await,
                }
            }
        }
    }
}
