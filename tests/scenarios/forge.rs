//! A fake GitHub for the real `gh` to talk to, over HTTP on a socket, with a bare repository as the remote.

mod bare;
mod http;
mod state;

pub use bare::Bare;
pub use http::{Reply, Request};
pub use state::{State, check_run};

use crate::support::{Project, Ran};
use std::{
    fs,
    path::PathBuf,
    process::Command,
    sync::{Arc, Mutex, MutexGuard},
    thread,
};

pub const REPO: &str = "acme/app";
/// The one host that `gh` speaks plain HTTP to.
const HOST: &str = "github.localhost";
const TOKEN: &str = "token-for-the-fake-forge";

type Route = Box<dyn FnMut(&Request) -> Option<Reply> + Send>;
type Watcher = Box<dyn FnMut(&Request) + Send>;

pub struct Forge {
    pub bare: Bare,
    config: PathBuf,
    server: Arc<tiny_http::Server>,
    shared: Arc<Shared>,
}

struct Shared {
    state: Mutex<State>,
    routes: Mutex<Vec<Route>>,
    watchers: Mutex<Vec<Watcher>>,
    requests: Mutex<Vec<Request>>,
}

impl Forge {
    /// Makes the forge the project's `origin`, and pushes `main` there.
    pub fn start(project: &Project) -> Self {
        let bare = Bare::create(project.notes.join("remote.git"));
        let url = format!("http://{HOST}/{REPO}.git");
        project.git(&format!("config 'url.{}.insteadOf' {url}", bare.path.display()));
        project.git(&format!("remote add origin {url}"));
        project.git("push -qu origin main");

        let (config, socket) = (project.notes.join("gh"), project.notes.join("forge"));
        fs::create_dir(&config).unwrap();
        fs::write(config.join("config.yml"), format!("version: \"1\"\nhttp_unix_socket: {}\n", socket.display()))
            .unwrap();
        let server = Arc::new(tiny_http::Server::http_unix(&socket).unwrap());
        let shared = Arc::new(Shared {
            state: Mutex::new(State::new(bare.clone())),
            routes: Mutex::default(),
            watchers: Mutex::default(),
            requests: Mutex::default(),
        });
        let (listener, serving) = (server.clone(), shared.clone());
        thread::spawn(move || listener.incoming_requests().for_each(|request| serving.serve(request)));
        Self { bare, config, server, shared }
    }

    /// Points the command's `gh` at this forge, logged in.
    pub fn connect<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env("GH_HOST", HOST).env("GH_TOKEN", TOKEN).env("GH_CONFIG_DIR", &self.config).env("GH_TELEMETRY", "0")
    }

    pub fn run(&self, project: &Project, agent: &str, flags: &[&str]) -> Ran {
        self.connect(&mut project.loop_command("run", agent, flags)).output().unwrap().into()
    }

    /// The newest route is asked first. `None` passes the request on.
    pub fn route(&self, route: impl FnMut(&Request) -> Option<Reply> + Send + 'static) {
        self.shared.routes.lock().unwrap().insert(0, Box::new(route));
    }

    /// Is called once a request has had its effect, and before it is answered.
    pub fn after(&self, watcher: impl FnMut(&Request) + Send + 'static) {
        self.shared.watchers.lock().unwrap().push(Box::new(watcher));
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.shared.state.lock().unwrap()
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    pub fn count(&self, method: &str, path: &str) -> usize {
        self.requests().iter().filter(|request| request.is(method, path)).count()
    }

    pub fn git(&self, args: &str) -> String {
        self.bare.git(args)
    }
}

impl Drop for Forge {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl Shared {
    fn serve(&self, mut raw: tiny_http::Request) {
        let request = Request::read(&mut raw);
        self.requests.lock().unwrap().push(request.clone());
        let reply = if raw.headers().iter().any(|header| header.value.as_str().ends_with(TOKEN)) {
            let routed = self.routes.lock().unwrap().iter_mut().find_map(|route| route(&request));
            routed.unwrap_or_else(|| self.state.lock().unwrap().answer(&request))
        } else {
            Reply::error(401, "Bad credentials")
        };
        self.watchers.lock().unwrap().iter_mut().for_each(|watcher| watcher(&request));
        reply.conditional(&request).send(raw);
    }
}
