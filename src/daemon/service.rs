//! The handlers: each validates its request, and hands it to [`Jobs`].

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::access::Caller;
use super::clients::converse;
use super::error::Error;
use super::jobs::Jobs;
use super::model;
use super::proto::get_model_response::Part;
use super::proto::job_service_server::JobService;
use super::proto::model_service_server::ModelService;
use super::proto::*;
use crate::format;

const DEFAULT_PAGE: u32 = 100;
const MAX_PAGE: u32 = 500;
const MAX_REQUEST_ID: usize = 256;
/// How long a stream may stay open without saying what it is for.
const HELLO_TIMEOUT: Duration = Duration::from_secs(30);

type Answered<T> = Result<Response<T>, Status>;
type Outbox<T> = mpsc::Sender<Result<T, Status>>;
type Stream<T> = ReceiverStream<Result<T, Status>>;

#[derive(Clone)]
pub struct Service {
    pub jobs: Arc<Jobs>,
    /// Becomes true when the daemon stops. Open streams would keep it from doing so.
    pub stopping: watch::Receiver<bool>,
}

fn open<T>(request: Request<T>) -> (Caller, T) {
    let caller = *request.extensions().get().expect("every listener admits its callers");
    (caller, request.into_inner())
}

impl Service {
    /// Does work that may block, off the threads that serve calls.
    async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Arc<Jobs>) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let jobs = self.jobs.clone();
        tokio::task::spawn_blocking(move || work(&jobs)).await.map_err(Error::internal)?
    }

    /// A stream that `feed` fills, until its reader leaves or the daemon stops.
    fn stream<T, F>(&self, feed: impl FnOnce(Outbox<T>) -> F) -> Answered<Stream<T>>
    where
        T: Send + 'static,
        F: Future<Output = Result<(), Status>> + Send + 'static,
    {
        let (outbox, stream) = mpsc::channel(1);
        let (fed, mut stopping) = (feed(outbox.clone()), self.stopping.clone());
        tokio::spawn(async move {
            let result = tokio::select! {
                result = fed => result,
                () = outbox.closed() => Ok(()),
                _ = stopping.wait_for(|&stopping| stopping) => Err(Error::Stopping.into()),
            };
            if let Err(status) = result {
                send(&outbox, Err(status)).await;
            }
        });
        Ok(Response::new(stream.into()))
    }

    async fn serve_client(
        self,
        caller: Caller,
        mut inbound: Streaming<AttachRequest>,
        outbox: Outbox<AttachResponse>,
    ) -> Result<(), Status> {
        let first = tokio::time::timeout(HELLO_TIMEOUT, inbound.message()).await;
        let first = first.map_err(|_| Error::Late(HELLO_TIMEOUT))??;
        let Some(attach_request::Message::Hello(hello)) = first.and_then(|first| first.message)
        else {
            return Err(Error::invalid("hello", "the first message must be a hello").into());
        };
        let live = self.call(move |jobs| jobs.live(caller, hello.job_id)).await?;
        if !live.job().state().has_stopped() {
            // Declared before the orders, so that it is dropped after them.
            let presence = Presence(self.jobs.clone());
            let orders = live.roster.join(&hello, live.roles)?;
            presence.announce();
            tokio::select! {
                biased;
                _ = live.stopped() => {}
                result = converse(orders, &mut inbound, &outbox) => return result,
            }
        }
        let message = Some(attach_response::Message::Job(live.job()));
        send(&outbox, Ok(AttachResponse { message, turn: 0 })).await;
        Ok(())
    }
}

/// Tells the scheduler that a client has come, and that it has gone, however its stream ends.
struct Presence(Arc<Jobs>);

impl Presence {
    fn announce(&self) {
        let jobs = self.0.clone();
        tokio::task::spawn_blocking(move || jobs.reschedule());
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.announce();
    }
}

async fn send<T>(outbox: &Outbox<T>, item: Result<T, Status>) {
    // `Service::stream` ends the work when the reader has left.
    let _ = outbox.send(item).await;
}

#[tonic::async_trait]
impl JobService for Service {
    type WatchJobStream = Stream<WatchJobResponse>;
    type GetModelStream = Stream<GetModelResponse>;
    type AttachStream = Stream<AttachResponse>;

    async fn create_job(&self, request: Request<CreateJobRequest>) -> Answered<CreateJobResponse> {
        let (caller, CreateJobRequest { spec, request_id }) = open(request);
        let spec = spec.ok_or_else(|| Error::invalid("spec", "the request has no spec"))?;
        if request_id.len() > MAX_REQUEST_ID {
            let message = format!("a request id has at most {MAX_REQUEST_ID} bytes");
            return Err(Error::invalid("request_id", message).into());
        }
        let job = self.call(move |jobs| jobs.create(caller, &request_id, spec)).await?;
        Ok(Response::new(CreateJobResponse { job: Some(job) }))
    }

    async fn get_job(&self, request: Request<GetJobRequest>) -> Answered<GetJobResponse> {
        let (caller, GetJobRequest { job_id, with_spec }) = open(request);
        let get = move |jobs: &Arc<Jobs>| {
            let job = Some(jobs.get(caller, job_id)?);
            let spec = with_spec.then(|| jobs.spec(caller, job_id)).transpose()?;
            Ok(GetJobResponse { job, spec })
        };
        Ok(Response::new(self.call(get).await?))
    }

    async fn list_jobs(&self, request: Request<ListJobsRequest>) -> Answered<ListJobsResponse> {
        let (caller, ListJobsRequest { page_size, page_token, name }) = open(request);
        let size = match u32::try_from(page_size) {
            Ok(0) => DEFAULT_PAGE,
            Ok(size) => size.min(MAX_PAGE),
            Err(_) => return Err(Error::invalid("page_size", "the page size is negative").into()),
        };
        let below = match page_token.as_str() {
            "" => i64::MAX,
            token => token
                .parse()
                .map_err(|_| Error::invalid("page_token", "no page gave this token"))?,
        };
        let mut jobs =
            self.call(move |jobs| jobs.list(caller, below, name.as_deref(), size + 1)).await?;
        let more = jobs.len() > size as usize;
        jobs.truncate(size as usize);
        let next_page_token =
            jobs.last().filter(|_| more).map(|job| job.id.to_string()).unwrap_or_default();
        Ok(Response::new(ListJobsResponse { jobs, next_page_token }))
    }

    async fn watch_job(&self, request: Request<WatchJobRequest>) -> Answered<Self::WatchJobStream> {
        let (caller, WatchJobRequest { job_id }) = open(request);
        let mut watcher = self.call(move |jobs| jobs.live(caller, job_id)).await?.watch();
        self.stream(|outbox| async move {
            while let Some(news) = watcher.next().await {
                send(&outbox, Ok(news)).await;
            }
            Ok(())
        })
    }

    async fn cancel_job(&self, request: Request<CancelJobRequest>) -> Answered<CancelJobResponse> {
        let (caller, CancelJobRequest { job_id }) = open(request);
        let live = self.call(move |jobs| jobs.cancel(caller, job_id)).await?;
        Ok(Response::new(CancelJobResponse { job: Some(live.stopped().await) }))
    }

    async fn resume_job(&self, request: Request<ResumeJobRequest>) -> Answered<ResumeJobResponse> {
        let (caller, ResumeJobRequest { job_id, spec }) = open(request);
        let job = self.call(move |jobs| jobs.resume(caller, job_id, spec)).await?;
        Ok(Response::new(ResumeJobResponse { job: Some(job) }))
    }

    async fn delete_job(&self, request: Request<DeleteJobRequest>) -> Answered<DeleteJobResponse> {
        let (caller, DeleteJobRequest { job_id }) = open(request);
        self.call(move |jobs| jobs.delete(caller, job_id)).await?;
        Ok(Response::new(DeleteJobResponse {}))
    }

    async fn get_model(&self, request: Request<GetModelRequest>) -> Answered<Self::GetModelStream> {
        let (caller, GetModelRequest { job_id, format }) = open(request);
        let format =
            ModelFormat::try_from(format).map_err(|error| Error::invalid("format", error))?;
        let split = move |jobs: &Arc<Jobs>| -> Result<Vec<Part>, Error> {
            let text = jobs.dot(caller, job_id)?;
            if format == ModelFormat::Dot {
                return Ok(model::text_parts(&text).map(Part::Dot).collect());
            }
            let document = format::read(&text, &Default::default()).map_err(Error::internal)?;
            Ok(model::parts(&document).into_iter().map(Part::Model).collect())
        };
        let parts = self.call(split).await?;
        self.stream(|outbox| async move {
            for part in parts {
                send(&outbox, Ok(GetModelResponse { part: Some(part) })).await;
            }
            Ok(())
        })
    }

    async fn attach(
        &self,
        request: Request<Streaming<AttachRequest>>,
    ) -> Answered<Self::AttachStream> {
        let (caller, inbound) = open(request);
        self.stream(|outbox| self.clone().serve_client(caller, inbound, outbox))
    }

    async fn list_systems(&self, _: Request<ListSystemsRequest>) -> Answered<ListSystemsResponse> {
        Ok(Response::new(ListSystemsResponse { systems: self.jobs.policy.declared()? }))
    }
}

#[tonic::async_trait]
impl ModelService for Service {
    async fn compare_models(
        &self,
        request: Request<CompareModelsRequest>,
    ) -> Answered<CompareModelsResponse> {
        Ok(Response::new(self.call(|_| model::compare(request.into_inner())).await?))
    }
}
