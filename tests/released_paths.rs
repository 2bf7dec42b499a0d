//! Every public Rust path of commit 9edc756, as rustdoc lists them. The test is that this file compiles.
//!
//! When it does not, put the name back with a `#[doc(hidden)]` re-export or alias. Nothing is ever taken off the lists.
#![allow(deprecated, unused_imports)]

/// Functions, constants and types in a module.
macro_rules! items {
    ($($module:ident)::+: $($name:ident)+) => {{
        use $($module)::+::{$($name as _),+};
    }};
}

macro_rules! fields {
    ($type:ty: $($field:ident)+) => {
        let _ = |value: &$type| {
            $(let _ = &value.$field;)+
        };
    };
}

/// An enum's variants, each with its fields in brackets.
macro_rules! variants {
    ($($type:ident)::+: $($variant:ident $(($($field:tt)+))?)+) => {{
        use $($type)::+ as Enum;
        $(let _ = |value: &Enum| matches!(value, Enum::$variant { $($($field: _,)+)? .. });)+
    }};
}

/// A type's own functions and constants.
macro_rules! associated {
    ($type:ty: $($name:ident)+) => {
        $(let _ = <$type>::$name;)+
    };
}

/// A trait's methods.
macro_rules! methods {
    ($trait:path: $($name:ident)+) => {{
        fn _names<T: $trait>() {
            $(let _ = T::$name;)+
        }
    }};
}

fn _agent() {
    items!(ralph_agent::test_names: is_test has_test_word);
    items!(ralph_agent::whole_files: Drafts call);
    items!(ralph_agent: LoadModel fence cli_names provider_names);
    methods!(ralph_agent::whole_files::TextModel: room complete complete_guided drafts);
    fields!(ralph_agent::whole_files::Guide: start is_whole original failed);
    variants!(ralph_agent::Access: None Read Run Write);
    fields!(ralph_agent::Brief: task checks failure files);
    fields!(ralph_agent::Call: role access tools task_id attempt system prompt brief schema place timeout idle_timeout
        max_cost max_tokens transcript);
    variants!(ralph_agent::Role: Worker Judge Reviewer Feasibility Prompts Generator Critic Reflect Planner Verifier);
    fields!(ralph_agent::Catalog: env dir named rules local);
    associated!(ralph_agent::Catalog: agent loads_model first_ready pi_extensions);
    fields!(ralph_agent::Named: r#use program args unset_env);
    fields!(ralph_agent::Failure: kind message);
    variants!(ralph_agent::FailureKind: Login Credit Setup UsageLimit(resets_at) Transient(retry_after_secs) ContextFull
        CutOff TimedOut Idle OverBudget Cancelled Other);
    fields!(ralph_agent::Reply: text cut usage failure);
    variants!(ralph_agent::Step: Text(0) Tool(name input) Denied(name input reason) Usage(0) Notice(0));
    fields!(ralph_agent::Usage: input_tokens output_tokens cost_usd);
    associated!(ralph_agent::Usage: tokens);
    associated!(ralph_agent::Rules: read rooted_at narrow left_to_sandbox);
    fields!(ralph_agent::Server: command args env);
    associated!(ralph_agent::Server: try_out);
    variants!(ralph_agent::Tool: Shell Files Server(name server) Extension(name source));
    associated!(ralph_agent::Tool: name takers);
    methods!(ralph_agent::Agent: about call takes needs_file_list);
    fields!(ralph_agent::About: name credential priced counts_tokens unenforced);
    fields!(ralph_agent::Error: cause hint);
}

fn _browser() {
    items!(ralph_browser: address find_chromium serve_mcp ask GUIDE Step parse steps_of SOCKET_VARIABLE host);
    fields!(ralph_browser::Setup: serve url timeout chromium folder errand);
    associated!(ralph_browser::Setup: socket screenshots);
    variants!(ralph_browser::Errand: TryBrowser TryApp Follow(0) Listen);
    variants!(ralph_browser::Failure: App(0) Setup(0));
}

fn _engine() {
    items!(ralph_engine::fleet: Connect not_built);
    items!(ralph_engine::goal::memory: MOST_KINDS);
    items!(ralph_engine::goal: LONGEST_GOAL Consent pursue fenced);
    items!(ralph_engine::history: NO_ROOM changes);
    items!(ralph_engine::hosted: FOLDER note);
    items!(ralph_engine::issues: find_loop look run Progress named unpushed closes);
    items!(ralph_engine::loops: patch archive cancel clean mark_made nuke recall add reload retry steer stop own_ref
        list pick);
    items!(ralph_engine::planning: warnings Interviewer plan keep);
    items!(ralph_engine::run::detect: checks);
    items!(ralph_engine::run::policy: ready);
    items!(ralph_engine::run::variants: split standing);
    items!(ralph_engine::run: host_turn find_loop recover preview run);
    items!(ralph_engine::text: shorten one_line some_of count duration slug free_name);
    items!(ralph_engine::verify: verify);
    items!(ralph_engine: NOTE_LIMIT Result Entry Event View user_state_dir);
    fields!(ralph_engine::browser::BrowserSettings: serve url serve_timeout chromium);
    variants!(ralph_engine::browser::BrowserEvent: Screenshots(by check files));
    fields!(ralph_engine::delivery::DeliverySettings: merge_condition base ci_timeout ci_poll max_ci_repairs);
    variants!(ralph_engine::delivery::MergeCondition: None CiPassed CommentFixed);
    variants!(ralph_engine::delivery::DeliveryEvent: Pushed(remote branch commit) Opened(0) Updated(0) Waiting(commit
        reason) CiFinished(commit passed checks) RepairAdded(task cause) BaseMoved(base commit) ConflictDropped(task)
        Answered(thread comment commit) Held Merged(0));
    fields!(ralph_engine::delivery::PullRequest: number url draft title);
    fields!(ralph_engine::delivery::Merged: number url remote base head commit);
    variants!(ralph_engine::delivery::Cause: Ci Conflict(commit files) Comment(comment));
    fields!(ralph_engine::delivery::Progress: pull merged held);
    fields!(ralph_engine::event::Entry: event at job);
    variants!(ralph_engine::event::Event: LoopStarted(0) LoopFinished(ending exit_code cost_usd) PlanRead(tasks checks)
        PlanReloaded(difference) PlanLooked(added) CheckFound(command) CheckSkipped(command program)
        CheckDeferred(command) TaskAdded(task repair) TaskPrechecked(task red) TaskBlocked(task reason saved)
        TaskReopened(task failure) TaskRetried(task) AttemptStarted(0) AttemptWorked(iteration tree trouble)
        AttemptFailed(iteration tasks tree failure) AttemptMisfired(iteration message) CallStarted(role agent
        transcript) CallFinished(role agent usage seconds failure) AgentLimited(agent until reason) WaitStarted(until
        reason) AgentText(role text lane) AgentTool(role name input) AgentDenied(role name input reason)
        SandboxDenied(0) GateStarted(gate name) GateFinished(0) FilesRestored(files) SweepFinished(passed)
        CommitPrepared(0) CommitLanded(0) EditPrepared(0) EditLanded(0) NoteSteered(note) NoteReflected(note)
        Notice(text) Warning(text) Goal(0) Delivery(0) Issue(0) Browser(0) Host(0) Job(0));
    fields!(ralph_engine::event::Start: name settings flags detached branch worktree git_dir banner tree);
    fields!(ralph_engine::event::Attempt: iteration tasks number agent escalated);
    variants!(ralph_engine::event::Gate: Setup Baseline Precheck Check PinnedCheck FinalCheck Judge Review Acceptance);
    associated!(ralph_engine::event::Gate: is_model);
    fields!(ralph_engine::event::GateResult: gate name passed tree key seconds output verdict);
    fields!(ralph_engine::event::Failure: by summary detail);
    variants!(ralph_engine::event::FailedBy: Call GivingUp Integrity Check Judge Review Conflict);
    fields!(ralph_engine::event::Restored: path kept is_plan);
    fields!(ralph_engine::event::Landing: commit subject tree gated_tree tasks ratcheted);
    fields!(ralph_engine::event::Landed: task needs_person unproven);
    fields!(ralph_engine::fleet::Try: ticket number is_called_off report);
    fields!(ralph_engine::fleet::Worker: settings sandbox warnings);
    associated!(ralph_engine::fleet::Worker: open queue serve is_resting close);
    fields!(ralph_engine::fleet::WorkerSettings: name jobs agent sandbox cluster);
    fields!(ralph_engine::fleet::Cluster: address queue remote);
    methods!(ralph_engine::fleet::Fleet: workers follow call_off withdraw);
    fields!(ralph_engine::fleet::Peer: name other_version);
    fields!(ralph_engine::fleet::Ticket: id order);
    fields!(ralph_engine::fleet::Report: from events);
    variants!(ralph_engine::fleet::News: Reached(anew) Unreachable(0) Report(0) Ended(0));
    associated!(ralph_engine::goal::memory::Memory: of list clear);
    fields!(ralph_engine::goal::memory::Remembered: kind prompts used);
    fields!(ralph_engine::goal::CandidateId: part round number);
    fields!(ralph_engine::goal::Checked: failed summary output);
    variants!(ralph_engine::goal::GoalEvent: Assessed(achievable reason) Prompted(prompts from) Split(parts)
        Delivered(achieved candidate result) RoundStarted(0) Generated(candidate text flaw) Lost(candidate reason)
        Checked(candidate checked) Criticised(candidate critique) Judged(candidate verdict) ReplyRefused(role candidate
        problem) VerifierWritten(verifier disputed) VerifierTrusted(consent) VerifierRefused(reason)
        ToolRequested(candidate name reason) ToolGranted(name by) ToolRefused(name reason));
    variants!(ralph_engine::goal::Hurdle: Reply Schema Verifier);
    fields!(ralph_engine::goal::Part: id goal depends_on);
    fields!(ralph_engine::goal::Prompts: domain generator_prompt critique_prompt judge_prompt);
    variants!(ralph_engine::goal::PromptsFrom: Model Memory BuiltIn);
    fields!(ralph_engine::goal::Round: part round parents dropped);
    fields!(ralph_engine::goal::Script: script wrong);
    fields!(ralph_engine::goal::Candidate: id parent text flaw lost checked critique judged verdict);
    associated!(ralph_engine::goal::Candidate: passes verdict score reason);
    fields!(ralph_engine::goal::Pursuit: assessment prompts parts candidates verifier requested decided);
    associated!(ralph_engine::goal::Pursuit: candidate best holds parts progress rounds);
    fields!(ralph_engine::goal::GoalSettings: text rounds generator critic verify schema best_of beam decompose tools
        no_memory);
    associated!(ralph_engine::goal::GoalSettings: width is_parallel);
    variants!(ralph_engine::goal::Verify: Auto Command(0));
    fields!(ralph_engine::goal::Launch: store dir existing name settings goal flags servers consent);
    variants!(ralph_engine::history::Span: Commit(commit tree) Trees(before after));
    fields!(ralph_engine::history::ChangedFile: path added deleted texts concern);
    fields!(ralph_engine::hosted::HostedSettings: conditions owner earlier_iterations);
    variants!(ralph_engine::hosted::Ask: Look Done Finish);
    variants!(ralph_engine::hosted::Turn: Work(prompt iteration) LetGo(prompt) Ended(0));
    variants!(ralph_engine::hosted::HostEvent: Claimed(titles) Idled Paused Resumed Bypassed(reason) Owned(owner));
    fields!(ralph_engine::hosted::Hosting: paused bypassed owner);
    fields!(ralph_engine::issues::Mirror: plan left_out);
    fields!(ralph_engine::issues::IssueSettings: repo host is_remote labels from_anyone access);
    associated!(ralph_engine::issues::IssueSettings: source nothing_to_take);
    variants!(ralph_engine::issues::IssueEvent: Listed(difference left_out) Commented(issue key) Closed(issue commit)
        Dropped(issue key));
    variants!(ralph_engine::jobs::JobEvent: Sent(iteration order) Taken(iteration worker tries) Finished(0)
        Settled(iterations chosen) Merged(iteration on tree failure) Checked(iteration tree passed failure)
        Returned(iteration failure));
    fields!(ralph_engine::jobs::Vouched: tasks review score size notes);
    fields!(ralph_engine::jobs::Work: base commit tree saved);
    fields!(ralph_engine::jobs::Yield: iteration work vouched refused misfire);
    fields!(ralph_engine::jobs::Jobs: flights queue kept conflicts spent);
    associated!(ralph_engine::jobs::Jobs: holds attempts flight_in is_away needs_no_call);
    fields!(ralph_engine::jobs::Flight: job attempt worked restored result void away);
    associated!(ralph_engine::jobs::Flight: is_away);
    fields!(ralph_engine::jobs::Away: order heard);
    fields!(ralph_engine::jobs::Queued: job attempt work vouched merge);
    fields!(ralph_engine::jobs::Merge: on tree outcome);
    fields!(ralph_engine::jobs::Kept: work next restored);
    variants!(ralph_engine::jobs::Resume: Gate CarryOn Afresh);
    variants!(ralph_engine::loops::Delivery: Done Queued);
    fields!(ralph_engine::loops::Known: of state position status);
    associated!(ralph_engine::loops::Known: has_strays awaits_host reason);
    variants!(ralph_engine::loops::Status: Running Paused Interrupted Blocked Completed);
    fields!(ralph_engine::planning::Question: text options);
    fields!(ralph_engine::planning::Request: root path work idea spec settings);
    variants!(ralph_engine::planning::Work: New Extend(0) Split(plan task why));
    associated!(ralph_engine::planning::Work: plan);
    fields!(ralph_engine::planning::Planned: plan notes spent);
    fields!(ralph_engine::run::detect::Detected: command missing);
    fields!(ralph_engine::run::variants::Standing: name branch status tasks_done tasks_total cost_usd files added
        removed);
    fields!(ralph_engine::run::Launch: repo plan existing name settings flags detached);
    fields!(ralph_engine::run::PlannedTask: id title checks judged);
    fields!(ralph_engine::run::Preview: tasks project_checks final_checks review acceptance first_prompt);
    associated!(ralph_engine::run::Preview: check_start);
    fields!(ralph_engine::run::Project: instructions prompt_file rule_files);
    associated!(ralph_engine::run::Project: find);
    fields!(ralph_engine::verify::Report: commit sandbox warnings tasks project_checks);
    associated!(ralph_engine::verify::Report: checks passed);
    fields!(ralph_engine::verify::VerifiedTask: id title commit checks judge_only needs_person superseded rewritten);
    fields!(ralph_engine::verify::CheckResult: command failure);
    fields!(ralph_engine::Board: cards worked in_hand prepared iteration run found_checks skipped_checks deferred_checks
        notes reflection reflected_at restored displaced_plans uncommitted);
    associated!(ralph_engine::Board: card progress project_checks gating_checks detects_checks standing pass);
    fields!(ralph_engine::Card: task repair cause was_red attempts failures last_failure stalled escalated reopened
        gated unproven commit held);
    associated!(ralph_engine::Card: is_open has_telling_check has_landed);
    variants!(ralph_engine::Held: Blocked(reason saved) NeedsPerson(0));
    associated!(ralph_engine::Control: interrupt cancel ending);
    fields!(ralph_engine::Error: cause hint);
    associated!(ralph_engine::Journal: replay_to_end loops replay last);
    fields!(ralph_engine::Loop: id name checkout plan archived);
    variants!(ralph_engine::Request: Stop(now) Add(task) Steer(note) Retry(task) Reload(text));
    fields!(ralph_engine::Ending: outcome reason hint);
    variants!(ralph_engine::Outcome: Completed Blocked Stalled NeedsPerson NotAchieved NotFeasible CannotRun
        LimitReached Paused Interrupted Terminated);
    associated!(ralph_engine::Outcome: exit_code);
    fields!(ralph_engine::Repo: root git_dir common_dir stand_in);
    associated!(ralph_engine::Repo: check_can_commit find require or_stand_in create changed_or_new);
    fields!(ralph_engine::Host: env program control view named_agents local_model fleet);
    associated!(ralph_engine::Host: catalog);
    variants!(ralph_engine::Baseline: Stop Repair Ratchet);
    variants!(ralph_engine::Completion: OnlyEdit Commit Pr DraftPr);
    fields!(ralph_engine::Limits: iterations cost tokens time attempt_timeout idle_timeout check_timeout retry_for);
    variants!(ralph_engine::SandboxMode: Auto Required Off);
    fields!(ralph_engine::SandboxSettings: mode allow_write allow_socket pass_env allow_domain);
    fields!(ralph_engine::Settings: agent more_agents judge reviewer planner escalate fallback prompt read_as branch
        commit_subject checks final_checks baseline no_judge review acceptance protect unprotect max_attempts
        items_per_iteration reflect_every forever jobs best_of variant cluster worktree setup completion delivery issues
        browser notify limits sandbox goal hosted);
    associated!(ralph_engine::Settings: opens_pull_request calls_agent agents_here is_conditions crew_size worker_for
        calls_judge agent_or);
    fields!(ralph_engine::Spent: calls unpriced_calls tokens known_cost);
    associated!(ralph_engine::Spent: cost);
    fields!(ralph_engine::State: runs start started_at ending spent spent_this_run spent_by_role limited waiting board
        opinions jobs hosting goal delivery issues);
    associated!(ralph_engine::State: apply is_goal progress iteration settings elapsed over_budget);
    associated!(ralph_engine::Store: of find dir journal existing_journal loop_dir is_running);
    fields!(ralph_engine::Criterion: criterion status evidence);
    variants!(ralph_engine::Decision: Unmet Unverifiable Met);
    fields!(ralph_engine::Verdict: decision reason score criteria);
    associated!(ralph_engine::Verdict: explanation);
}

fn _exec() {
    items!(ralph_exec: release_program_pages TRANSCRIPT_CAP detach end_orphans has_terminal ignores_hangup);
    associated!(ralph_exec::Cancel: cancel is_cancelled sleep child on_drop);
    associated!(ralph_exec::Env: current get remove iter home which);
    variants!(ralph_exec::Error: NotFound(0) NotExecutable(0) NoInterpreter(0) NoFolder(0) Io(action cause) Sandbox(0));
    variants!(ralph_exec::Ended: Exited(0) Signalled(0) TimedOut Idle Cancelled Stopped);
    associated!(ralph_exec::Ended: success);
    variants!(ralph_exec::Flow: Continue Finish Abort);
    fields!(ralph_exec::Job: program args place stdin timeout idle_timeout needs);
    associated!(ralph_exec::Job: shell run output);
    fields!(ralph_exec::Output: ended stdout stderr);
    fields!(ralph_exec::Place: dir env sandbox ledger cancel secrets);
    variants!(ralph_exec::Stream: Stdout Stderr);
    associated!(ralph_exec::Excerpt: new push is_cut text masked);
    associated!(ralph_exec::Lines: new push finish);
    associated!(ralph_exec::Transcript: new write);
    associated!(ralph_exec::Dialogue: start say hear);
    associated!(ralph_exec::KeepAwake: start);
    associated!(ralph_exec::Service: start output ended);
    variants!(ralph_exec::Backend: Bubblewrap Landlock Seatbelt);
    associated!(ralph_exec::Backend: detect probe gaps confines_network);
    fields!(ralph_exec::Denial: what flag);
    fields!(ralph_exec::Needs: write env domains);
    fields!(ralph_exec::Policy: write read_only hide sockets pass_env allow_domains deny_domains);
    associated!(ralph_exec::Sandbox: new with_socket with_read_only backend policy denials);
    associated!(ralph_exec::Masker: new push finish);
    associated!(ralph_exec::Secrets: from_env mask);
}

#[cfg(feature = "local")]
fn _local() {
    items!(ralph_local: DEFAULT_MODEL);
    fields!(ralph_local::Error: cause hint);
    associated!(ralph_local::Model: load context complete);
    fields!(ralph_local::Settings: cache endpoint token);
    variants!(ralph_local::Progress: Waiting Downloading(file done total) Converting(done total) Loading);
    fields!(ralph_local::Request: system prompt start max_tokens temperature seed original failed);
    associated!(ralph_local::Request: new);
    variants!(ralph_local::Event: Reading(done total) Token(0));
    fields!(ralph_local::Completion: text input_tokens output_tokens stop);
    variants!(ralph_local::Stop: Finished Asked TooLong Looping ContextFull);
}

fn _plan() {
    items!(ralph_plan: find order holds_tasks MAX_BYTES MAX_DEPTH MAX_ALIAS_BYTES MAX_DEPENDENCIES MAX_ID_BYTES
        MAX_CONTEXT_BYTES);
    fields!(ralph_plan::Error: cause hint);
    fields!(ralph_plan::Plan: tasks branch checks context read_as left_out);
    associated!(ralph_plan::Plan: create read parse text tick with_done with_task with_dependency);
    variants!(ralph_plan::Status: Open Done Skipped);
    fields!(ralph_plan::Task: id named title description category status priority steps criteria checks depends_on
        supersedes parallel_group agent unprotect line);
}

#[cfg(feature = "cluster")]
fn _cluster() {
    items!(ralph_cluster: connect default_name serve);
}

/// A function with an `impl Trait` argument can be named only in a call.
fn _generic(place: &ralph_exec::Place, journal: &ralph_engine::Journal, of: &ralph_engine::Loop) {
    let _ = ralph_agent::Call::new(ralph_agent::Role::Worker, ralph_agent::Access::None, "", place);
    let _ = ralph_agent::Failure::new(ralph_agent::FailureKind::Other, "");
    let _ = ralph_agent::Error::new("", "");
    let _ = ralph_engine::Error::new("", "");
    let _ = journal.read(of, 0, |_| {});
    let _ = ralph_engine::Ending::new(ralph_engine::Outcome::Completed, "");
    ralph_exec::Env::current().set("", "");
    let _ = ralph_exec::Job::new("", [""], place);
    let _ = ralph_exec::Place::new("", ralph_exec::Env::current());
    #[cfg(feature = "local")]
    let _ = ralph_local::Settings::from_variables(|_| None);
}
