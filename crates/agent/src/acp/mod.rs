//! `acp:`, any program that speaks the Agent Client Protocol. Each call is a new process with one session and one turn.

mod connection;
mod permission;
mod turn;

use crate::{
    About, Access, Agent, AgentReply, AgentStep, Call, Catalog, Error, Failure, FailureKind, Price, Rules, Tool,
    classify::Renewals,
    cli::{self, Dialect, Reach},
    command,
    meter::Meter,
    reading::OutputReader,
};
use agent_client_protocol::{
    schema::ProtocolVersion,
    v1::schema::{
        EnvVariable, Implementation, InitializeRequest, McpServer, McpServerStdio, NewSessionRequest, PromptRequest,
    },
};
use connection::{Connection, Stopped};
use ralph_exec::{Ended, Job, Place};
use std::io;
use turn::Turn;

pub struct Acp {
    about: About,
    line: String,
    reach: Reach,
    price: Option<Price>,
    rules: Rules,
    renewals: Renewals,
}

impl Acp {
    pub fn new(
        name: &str,
        line: String,
        unset_env: &[String],
        price: Option<Price>,
        catalog: &Catalog,
    ) -> Result<Self, Error> {
        command::check_line(name, &line, "acp:gemini --acp", catalog)?;
        let reach = Reach::of_command(cli_behind(&line), &line, &catalog.env, unset_env);
        // Only a call shows whether the agent reports what it uses. It is held to the rules only where it asks first.
        let about = About {
            name: name.into(),
            credential: reach.credential.clone(),
            priced: true,
            counts_tokens: true,
            unenforced: catalog.rules.unenforced(|_| false),
        };
        Ok(Self { about, line, reach, price, rules: catalog.rules.clone(), renewals: Renewals::default() })
    }

    /// Starts the program, and returns it with the prompt.
    fn start<'a>(&self, call: &'a Call) -> io::Result<(Connection<'a>, String)> {
        let mut job = Job::shell(&self.line, &call.place);
        call.hand_to(&mut job);
        self.reach.grant(&mut job)?;
        // An agent need not ask before it writes.
        if call.access <= Access::Read && call.granted(&["shell"], &["files"]).is_empty() {
            cli::seal(&mut job, call.place.dir.clone());
        }
        let prompt = String::from_utf8_lossy(&job.stdin).into_owned();
        Ok((Connection::start(job, call).map_err(io::Error::other)?, prompt))
    }
}

/// The CLI whose login and state the command uses, as `npx @zed-industries/claude-agent-acp` does Claude's.
fn cli_behind(line: &str) -> Option<&'static dyn Dialect> {
    const LAUNCHERS: [&str; 9] = ["bun", "bunx", "dlx", "env", "exec", "node", "npx", "pnpm", "yarn"];
    let words = line.split_whitespace().filter(|word| !word.starts_with('-') && !word.contains('='));
    let program = words.filter_map(|word| word.rsplit('/').next()).find(|name| !LAUNCHERS.contains(name))?;
    cli::dialect(program.split(['-', '@']).next()?)
}

impl Agent for Acp {
    fn about(&self) -> &About {
        &self.about
    }

    fn check(&self, place: &Place) -> Result<Option<String>, Error> {
        Ok(self.reach.warning(place))
    }

    fn takes(&self, tool: &Tool) -> bool {
        !matches!(tool, Tool::Extension { .. })
    }

    fn call(&self, call: &Call, on_step: &mut dyn FnMut(AgentStep)) -> AgentReply {
        let (mut connection, prompt) = match self.start(call) {
            Ok(started) => started,
            Err(error) => return AgentReply::failed(Failure::new(FailureKind::Setup, error.to_string())),
        };
        let reading = OutputReader::new("the agent", call, None, Meter::new(self.price.as_ref()), on_step);
        let mut turn = Turn::new(call, &self.rules, reading);
        let ended = match converse(&mut connection, &mut turn, call, prompt) {
            Ok(()) => Ended::Stopped,
            Err(Stopped::Interrupted(ended)) => ended,
            Err(Stopped::Refused(error)) => {
                turn.refused(&error);
                Ended::Stopped
            }
            Err(Stopped::Gone(ended, stderr)) => {
                turn.abandoned(ended, &stderr);
                ended
            }
        };
        drop(connection);
        self.renewals.excuse(turn.reply(ended))
    }
}

fn converse(connection: &mut Connection, turn: &mut Turn, call: &Call, prompt: String) -> Result<(), Stopped> {
    // Ralph offers neither files nor terminals, so the agent uses its own tools, inside the sandbox.
    let ralph = Implementation::new("ralph", env!("CARGO_PKG_VERSION"));
    let agent = connection.request(InitializeRequest::new(ProtocolVersion::V1).client_info(ralph), turn)?;
    if agent.protocol_version != ProtocolVersion::V1 {
        let cause = format!("it speaks version {} of the protocol, and Ralph version 1", agent.protocol_version);
        return Err(Stopped::Refused(agent_client_protocol::Error::invalid_request().data(cause)));
    }
    turn.logins = agent.auth_methods.iter().map(|method| method.name().to_owned()).collect();
    let session = connection.request(NewSessionRequest::new(&call.place.dir).mcp_servers(servers(call)), turn)?;
    turn.begin();
    let answer = connection.request(PromptRequest::new(session.session_id.clone(), vec![prompt.into()]), turn);
    match &answer {
        Ok(answer) => turn.end(answer),
        Err(Stopped::Interrupted(_)) => {
            let answer = connection.cancel(session.session_id, turn);
            turn.count(answer.as_ref());
        }
        Err(_) => {}
    }
    answer.map(drop)
}

fn servers(call: &Call) -> Vec<McpServer> {
    let described = call.servers().into_iter().map(|(name, server)| {
        // The protocol asks for the program's whole path.
        let program =
            call.place.env.which(&server.command, &call.place.dir).unwrap_or_else(|| (&server.command).into());
        let env = server.env.iter().map(|(name, value)| EnvVariable::new(name, value)).collect();
        McpServer::Stdio(McpServerStdio::new(name, program).args(server.args.clone()).env(env))
    });
    described.collect()
}
