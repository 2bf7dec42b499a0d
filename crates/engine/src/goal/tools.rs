//! Which tools there are, who gets them, and what becomes of a request for another.

use super::{Consent, Goal, GoalEvent};
use crate::{
    Error, Result,
    model::{Ending, SandboxMode},
    text,
};
use ralph_agent::{Role, Tool};

pub struct KnownTools {
    /// Every tool that has a name here.
    pub tools: Vec<Tool>,
    pub consent: Option<Consent>,
}

impl KnownTools {
    pub fn find(&self, name: &str) -> Result<&Tool> {
        self.tools.iter().find(|tool| tool.name() == name).ok_or_else(|| {
            let known = text::some_of(self.tools.iter().map(Tool::name));
            Error::new(
                format!("unknown tool `{}`", text::one_line(name, 100)),
                format!("The tools here: {known}. An MCP server is named by an [mcp.NAME] table in ralph.toml."),
            )
        })
    }
}

impl Goal {
    /// Fails unless the generator can be given this tool.
    pub(super) fn check_tool(&self, name: &str) -> Result<()> {
        let tool = self.known_tools.find(name)?;
        for agent in [self.agent(Role::Generator)].into_iter().chain(self.session.settings.fallback.as_deref()) {
            if !self.session.agent(agent)?.takes(tool) {
                let cause = format!("{} cannot take the tool `{name}`", text::one_line(agent, 80));
                return Err(Error::new(
                    cause,
                    format!("Drop it, or give --generator one that can: {}.", tool.takers()),
                ));
            }
        }
        if let Tool::Server { server, .. } = tool
            && self.session.place.env.which(&server.command, &self.session.place.dir).is_none()
        {
            let cause = format!("the MCP server `{name}` needs the program `{}`, which was not found", server.command);
            return Err(Error::new(cause, "Install it, or correct `command` in ralph.toml."));
        }
        if *tool == Tool::Shell { self.check_confined("the shell tool") } else { Ok(()) }
    }

    /// As [`Self::check_tool`], and a server is also started once. Most CLIs would go on without one that fails.
    pub(super) fn try_tool(&self, name: &str) -> Result<()> {
        self.check_tool(name)?;
        let Tool::Server { server, .. } = self.known_tools.find(name)? else { return Ok(()) };
        let (place, _folder) = self.places.for_role(&self.session.place, false)?;
        server.try_out(name, &place)
    }

    /// Code that a model wrote runs outside a sandbox only on the user's word.
    pub(super) fn check_confined(&self, what: &str) -> Result<()> {
        if self.session.place.sandbox.is_some() || self.session.settings.sandbox.mode == SandboxMode::Off {
            return Ok(());
        }
        Err(Error::new(
            format!("{what} can run code that a model wrote, and there is no sandbox here"),
            "Install bubblewrap, or accept the risk with --sandbox off.",
        ))
    }

    fn granted(&self) -> Vec<&Tool> {
        let is_granted = |tool: &&Tool| self.pursuit(|pursuit| pursuit.decided.get(tool.name()) == Some(&None));
        self.known_tools.tools.iter().filter(is_granted).collect()
    }

    /// The tools of a call, and whether it runs in the folder that outlasts it.
    pub(super) fn tools_for(&self, role: Role) -> Result<(Vec<Tool>, bool)> {
        let granted = if matches!(role, Role::Generator | Role::Critic) { self.granted() } else { Vec::new() };
        let agent = self.session.agent(self.agent(role))?;
        Ok((granted.iter().copied().filter(|tool| agent.takes(tool)).cloned().collect(), !granted.is_empty()))
    }

    /// The names of the granted tools, and of those that the user could still be asked for.
    pub(super) fn tool_names(&self) -> (Vec<&str>, Vec<&str>) {
        let is_open = |name: &&str| {
            self.known_tools.consent.is_some()
                && self.pursuit(|pursuit| !pursuit.decided.contains_key(*name))
                && self.check_tool(name).is_ok()
        };
        let on_request = self.known_tools.tools.iter().map(Tool::name).filter(is_open).collect();
        (self.granted().into_iter().map(Tool::name).collect(), on_request)
    }

    /// Answers the generator's request. The user is asked about each tool once.
    pub(super) fn decide(&self, name: &str) -> Result<(), Ending> {
        let (reason, before) = self.pursuit(|p| (p.requested.get(name).cloned(), p.decided.get(name).cloned()));
        let answer = match (before, self.check_tool(name), &self.known_tools.consent) {
            (Some(refusal), ..) => refusal.map_or(Ok("an earlier grant"), Err),
            (None, Err(error), _) => Err(error.cause),
            (None, Ok(()), None) => Err(format!("there is no terminal to ask at; --tool {name} grants it")),
            (None, Ok(()), Some(consent)) => {
                let agreed = consent(name, &reason.unwrap_or_default());
                self.session.control.go_on()?;
                match agreed {
                    true => self.try_tool(name).map(|()| "the user").map_err(|error| error.cause),
                    false => Err("the user did not agree".to_owned()),
                }
            }
        };
        let name = name.to_owned();
        self.record(match answer {
            Ok(by) => GoalEvent::ToolGranted { name, by: by.to_owned() },
            Err(reason) => GoalEvent::ToolRefused { name, reason },
        })
    }
}
