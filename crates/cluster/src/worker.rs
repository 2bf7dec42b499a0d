//! The worker's side: taking attempts from Temporal until it is told to stop.

use crate::{
    attempt::{Attempt, HEARTBEAT, Jobs},
    server::{self, explain, named},
};
use futures::future::try_join_all;
use ralph_engine::{Error, Result, fleet::Worker};
use ralph_exec::{Cancel, Env};
use std::{convert::Infallible, sync::Arc, time::Duration};
use temporalio_client::{Client, NamespacedClient, tonic::Request};
use temporalio_common::protos::temporal::api::workflowservice::v1::{
    GetSystemInfoRequest, PollActivityTaskQueueRequest,
};
use temporalio_sdk::{
    Runtime, WorkerOptions,
    runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder},
};
use tokio::time::sleep;

/// A workflow that a dead worker had in its cache goes to another after this long.
const STICKY_FOR: Duration = Duration::from_secs(1);

const LOOK_EVERY: Duration = Duration::from_millis(100);

pub fn default_name() -> String {
    format!("{}-{}", gethostname::gethostname().to_string_lossy(), std::process::id())
}

/// Serves until `stop` is cancelled and the attempts in hand are handed back. `ready` is called once all are connected.
pub fn serve(workers: &[Arc<Worker>], env: &Env, stop: &Cancel, ready: impl FnOnce(), warn: fn(&str)) -> Result<()> {
    server::runtime()?.block_on(async {
        let runtime = Runtime::from_current_tokio(Default::default()).map_err(broken)?;
        let connect = |worker: &Arc<Worker>| {
            let worker = worker.clone();
            async move { server::connect(&worker.settings.cluster.address, &worker.settings.name, env).await }
        };
        let clients = try_join_all(workers.iter().map(connect)).await?;
        ready();
        let jobs = workers.iter().map(|worker| Jobs { worker: worker.clone(), stop: stop.clone() });
        let served =
            try_join_all(jobs.zip(clients).map(|(jobs, client)| serve_one(&runtime, client, jobs, warn))).await;
        // The runtime waits for the attempts' threads, so they must end even if Temporal's worker has failed.
        stop.cancel();
        served.map(drop)
    })
}

async fn serve_one(runtime: &Runtime, client: Client, jobs: Jobs, warn: fn(&str)) -> Result<()> {
    let shifts = async {
        while !jobs.stop.is_cancelled() {
            if jobs.worker.is_resting() {
                sleep(LOOK_EVERY).await
            } else {
                take_attempts(runtime, &client, jobs.clone()).await?
            }
        }
        Ok(())
    };
    tokio::select! {
        ended = shifts => ended,
        never = be_seen(&client, &jobs.worker, warn) => match never {},
    }
}

/// Takes attempts until it is told to stop or to pause, and then finishes those that it has.
async fn take_attempts(runtime: &Runtime, client: &Client, jobs: Jobs) -> Result<()> {
    let Jobs { worker, stop } = jobs.clone();
    let slots = |count| FixedSizeSlotSupplier::new(count);
    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(slots(worker.settings.jobs as usize))
        .workflow_task_slot_supplier(slots(20))
        .local_activity_task_slot_supplier(slots(1))
        .nexus_task_slot_supplier(slots(1));
    let options = WorkerOptions::new(server::work_queue(worker.queue()))
        .register_activities(jobs)
        .register_workflow::<Attempt>()
        .map_err(broken)?
        .tuner(tuner.build())
        .sticky_queue_schedule_to_start_timeout(STICKY_FOR)
        .max_heartbeat_throttle_interval(HEARTBEAT);
    let mut temporal = temporalio_sdk::Worker::new(runtime, client.clone(), options.build()).map_err(broken)?;
    let shut_down = temporal.shutdown_handle();
    let stopping = async {
        while !stop.is_cancelled() && !worker.is_resting() {
            sleep(LOOK_EVERY).await;
        }
        shut_down();
        std::future::pending().await
    };
    tokio::select! {
        ended = temporal.run() => ended.map_err(broken),
        never = stopping => never,
    }
}

/// Waits on a queue that is the same for every version and never has work, so that a loop of another version can name
/// this worker. It also notices an outage, which the SDK sits through in silence.
async fn be_seen(client: &Client, worker: &Worker, warn: fn(&str)) -> Infallible {
    let (namespace, identity) = (client.namespace(), client.connection().identity().to_owned());
    let task_queue = named(worker.queue().to_owned());
    let request = PollActivityTaskQueueRequest { namespace, identity, task_queue, ..Default::default() };
    let mut service = client.connection().workflow_service();
    loop {
        if let Err(status) = service.poll_activity_task_queue(Request::new(request.clone())).await {
            let address = &worker.settings.cluster.address;
            warn(&format!("cannot reach Temporal at {address}: {}. Waiting for it.", explain(&status)));
            while service.get_system_info(Request::new(GetSystemInfoRequest::default())).await.is_err() {
                sleep(HEARTBEAT).await;
            }
        }
        sleep(HEARTBEAT).await;
    }
}

fn broken(error: impl std::fmt::Display) -> Error {
    Error::new(
        format!("Temporal's worker failed: {error:#}"),
        "Check the server and its settings, then start it again.",
    )
}
