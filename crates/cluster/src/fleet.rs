//! The loop's side: starting an attempt's workflow, reading its history as it grows, and calling it off.

use crate::{
    attempt::Attempt,
    server::{self, explain, named, promptly},
};
use ralph_engine::{
    Error, Result,
    fleet::{Fleet, News, Peer, Ticket},
};
use ralph_exec::Env;
use std::{
    collections::BTreeSet,
    sync::{Arc, mpsc::Sender},
    time::{Duration, SystemTime},
};
use temporalio_client::{
    Client, NamespacedClient, WorkflowIdReusePolicy, WorkflowStartOptions,
    errors::WorkflowStartError,
    tonic::{Code, Request, Status},
};
use temporalio_common::protos::temporal::api::{
    common::v1::{Payloads, WorkflowExecution},
    enums::v1::TaskQueueType,
    failure::v1::Failure,
    history::v1::history_event::Attributes,
    workflowservice::v1::{
        DescribeTaskQueueRequest, GetWorkflowExecutionHistoryRequest, RequestCancelWorkflowExecutionRequest,
        TerminateWorkflowExecutionRequest,
    },
};
use tokio::{runtime::Runtime, task::JoinHandle};

/// A live worker asks for work every minute, but the server goes on listing a dead one for five minutes.
const LATELY: Duration = Duration::from_secs(90);
/// A worker that dies while it runs the workflow holds it up for this long.
const LONGEST_WORKFLOW_TASK: Duration = Duration::from_secs(4);

struct Temporal {
    client: Client,
    queue: String,
    runtime: Runtime,
}

pub fn connect(address: &str, queue: &str, env: &Env) -> Result<Arc<dyn Fleet>> {
    let runtime = server::runtime()?;
    let client = runtime.block_on(server::connect(address, &crate::default_name(), env))?;
    Ok(Arc::new(Temporal { client, queue: queue.to_owned(), runtime }))
}

struct FollowerTask(JoinHandle<()>);

impl Drop for FollowerTask {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Fleet for Temporal {
    fn workers(&self) -> Result<Vec<Peer>> {
        let mut peers = BTreeSet::new();
        for (queue, kind) in
            [(server::work_queue(&self.queue), TaskQueueType::Workflow), (self.queue.clone(), TaskQueueType::Activity)]
        {
            let (namespace, task_queue, task_queue_type) = (self.client.namespace(), named(queue), kind.into());
            let request = DescribeTaskQueueRequest { namespace, task_queue, task_queue_type, ..Default::default() };
            let mut service = self.client.connection().workflow_service();
            let described = self.runtime.block_on(promptly(service.describe_task_queue(Request::new(request))));
            for poller in described.map_err(unanswered)?.into_inner().pollers {
                let asked = poller.last_access_time.and_then(|time| SystemTime::try_from(time).ok());
                let is_live = asked.is_some_and(|asked| asked.elapsed().unwrap_or_default() < LATELY);
                peers.extend(server::peer(&poller.identity).filter(|_| is_live));
            }
        }
        Ok(peers.into_iter().collect())
    }

    fn follow(&self, ticket: &Ticket, tell: Sender<News>) -> Box<dyn Send> {
        let mut reader = Reader { client: self.client.clone(), ticket: ticket.clone(), tell, last_event: 0 };
        let queue = server::work_queue(&self.queue);
        Box::new(FollowerTask(self.runtime.spawn(async move {
            while let Err(status) = reader.read(&queue).await {
                reader.tell(News::Unreachable(explain(&status)));
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        })))
    }

    fn call_off(&self, ticket: &Ticket) -> Result<()> {
        let (namespace, workflow_execution) = (self.client.namespace(), execution(ticket));
        let request = RequestCancelWorkflowExecutionRequest { namespace, workflow_execution, ..Default::default() };
        let mut service = self.client.connection().workflow_service();
        unless_over(self.runtime.block_on(promptly(service.request_cancel_workflow_execution(Request::new(request)))))
    }

    fn withdraw(&self, ticket: &Ticket) -> Result<()> {
        let (namespace, workflow_execution) = (self.client.namespace(), execution(ticket));
        let request = TerminateWorkflowExecutionRequest { namespace, workflow_execution, ..Default::default() };
        let mut service = self.client.connection().workflow_service();
        unless_over(self.runtime.block_on(promptly(service.terminate_workflow_execution(Request::new(request)))))
    }
}

fn execution(ticket: &Ticket) -> Option<WorkflowExecution> {
    Some(WorkflowExecution { workflow_id: ticket.id.clone(), run_id: String::new() })
}

fn unless_over<T>(answer: Result<T, Status>) -> Result<()> {
    answer.err().filter(|status| status.code() != Code::NotFound).map_or(Ok(()), |status| Err(unanswered(status)))
}

fn unanswered(status: Status) -> Error {
    Error::new(format!("Temporal did not answer: {}", explain(&status)), "Check that the server runs, then run again.")
}

struct Reader {
    client: Client,
    ticket: Ticket,
    tell: Sender<News>,
    last_event: i64,
}

impl Reader {
    fn tell(&self, news: News) {
        // Sending fails only in the moment before this task is aborted, so the error is ignored.
        self.tell.send(news).ok();
    }

    /// Tells what is new in the workflow's history until that ends. After an error it can be called again.
    async fn read(&mut self, queue: &str) -> Result<(), Status> {
        let anew = promptly(self.start(queue)).await?;
        if anew {
            self.last_event = 0;
        }
        self.tell(News::Reached { anew });
        let (namespace, execution) = (self.client.namespace(), execution(&self.ticket));
        let mut request =
            GetWorkflowExecutionHistoryRequest { namespace, execution, wait_new_event: true, ..Default::default() };
        let mut service = self.client.connection().workflow_service();
        loop {
            let page = service.get_workflow_execution_history(Request::new(request.clone())).await?.into_inner();
            for event in page.history.into_iter().flat_map(|history| history.events) {
                if event.event_id > self.last_event {
                    self.last_event = event.event_id;
                    event.attributes.and_then(news_of).into_iter().for_each(|news| self.tell(news));
                }
            }
            if page.next_page_token.is_empty() {
                return Ok(());
            }
            request.next_page_token = page.next_page_token;
        }
    }

    /// Whether the workflow is new. Its id is never used twice, so an attempt is handed out once.
    async fn start(&self, queue: &str) -> Result<bool, Status> {
        let options = WorkflowStartOptions::new(queue, &self.ticket.id)
            .id_reuse_policy(WorkflowIdReusePolicy::RejectDuplicate)
            .task_timeout(LONGEST_WORKFLOW_TASK);
        match self.client.start_workflow(Attempt::run, self.ticket.clone(), options.build()).await {
            Ok(_) => Ok(true),
            Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(false),
            Err(WorkflowStartError::Rpc(status)) => Err(status),
            Err(error) => Err(Status::invalid_argument(error.to_string())),
        }
    }
}

fn news_of(event: Attributes) -> Option<News> {
    let data = |payloads: Option<Payloads>| Some(payloads?.payloads.into_iter().next()?.data);
    Some(match event {
        Attributes::WorkflowExecutionSignaledEventAttributes(signal) => {
            News::Report(serde_json::from_slice(&data(signal.input)?).ok()?)
        }
        // The end of the workflow carries the same result, but it is not waited for, because a workflow needs a live
        // worker to end.
        Attributes::ActivityTaskCompletedEventAttributes(done) => {
            News::Ended(Ok(data(done.result).and_then(|json| serde_json::from_slice(&json).ok())))
        }
        Attributes::WorkflowExecutionFailedEventAttributes(failed) => {
            let causes = std::iter::successors(failed.failure.as_ref(), |failure: &&Failure| failure.cause.as_deref());
            News::Ended(Err(causes.last().map(|failure| failure.message.clone()).unwrap_or_default()))
        }
        Attributes::WorkflowExecutionCanceledEventAttributes(_)
        | Attributes::WorkflowExecutionTerminatedEventAttributes(_) => News::Ended(Ok(None)),
        _ => return None,
    })
}
