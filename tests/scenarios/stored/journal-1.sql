-- A journal in format 1, as Ralph wrote it. Every later release must read it: never edit this file.
BEGIN TRANSACTION;
CREATE TABLE events (
        seq INTEGER PRIMARY KEY,
        loop INTEGER NOT NULL REFERENCES loops ON DELETE CASCADE,
        body TEXT NOT NULL
    );
INSERT INTO "events" VALUES(1,1,'{"type":"plan.read","tasks":[{"id":"1","named":false,"title":"Easy","description":"","category":null,"status":"open","priority":null,"steps":[],"criteria":[],"checks":["test -f 1"],"depends_on":[],"supersedes":[],"agent":null,"unprotect":[],"line":1},{"id":"2","named":false,"title":"Hard","description":"","category":null,"status":"open","priority":null,"steps":[],"criteria":[],"checks":["false"],"depends_on":[],"supersedes":[],"agent":null,"unprotect":[],"line":3},{"id":"3","named":false,"title":"Needs eyes","description":"","category":null,"status":"open","priority":null,"steps":[],"criteria":[],"checks":[],"depends_on":[],"supersedes":[],"agent":null,"unprotect":[],"line":5},{"id":"4","named":false,"title":"Later","description":"","category":null,"status":"open","priority":null,"steps":[],"criteria":[],"checks":["test -f 4"],"depends_on":[],"supersedes":[],"agent":null,"unprotect":[],"line":6}],"checks":[],"at":"2026-12-25T21:35:38.701595524Z"}');
INSERT INTO "events" VALUES(2,1,'{"type":"gate.started","gate":"baseline","name":"true","at":"2026-12-25T21:35:38.712328944Z"}');
INSERT INTO "events" VALUES(3,1,'{"type":"gate.finished","gate":"baseline","name":"true","passed":true,"tree":"b69b8060a70b1f0673c28fbf3d8e83cc0ac912bd","key":"4f1b047043638fb4f29fba84","seconds":0.0296537,"output":"","verdict":null,"at":"2026-12-25T21:35:38.742125529Z"}');
INSERT INTO "events" VALUES(4,1,'{"type":"loop.started","name":"plan","settings":{"agent":"cmd:sh agent.sh","judge":null,"planner":null,"escalate":null,"fallback":null,"prompt":null,"read_as":null,"branch":null,"commit_subject":null,"checks":["true"],"final_checks":[],"baseline":null,"no_judge":false,"protect":[],"unprotect":[],"max_attempts":2,"items_per_iteration":1,"reflect_every":2,"forever":false,"worktree":false,"setup":null,"limits":{"iterations":4,"cost":null,"tokens":null,"time":null,"attempt_timeout":{"secs":3600,"nanos":0},"idle_timeout":{"secs":900,"nanos":0},"check_timeout":{"secs":600,"nanos":0},"retry_for":{"secs":1800,"nanos":0}},"sandbox":{"mode":"off","allow_write":[],"allow_socket":[],"pass_env":[],"allow_domain":[]}},"flags":{"agent":["cmd:sh agent.sh"],"check":["true"],"max-attempts":["2"],"max-iterations":["4"],"reflect-every":["2"],"sandbox":["off"]},"detached":false,"branch":"ralph/plan","worktree":null,"banner":[["plan","plan.md, 0 of 4 tasks done"],["agent","cmd:sh agent.sh (paid by whatever the command uses)"],["branch","ralph/plan"],["gates","`true`, the tasks'' own checks, the judge"],["limits","4 iterations, no cost limit, 2 attempts a task"],["sandbox","off"],["checkout","the agent''s until the run ends; to keep working, use --worktree"]],"tree":"b69b8060a70b1f0673c28fbf3d8e83cc0ac912bd","at":"2026-12-25T21:35:38.754858448Z"}');
INSERT INTO "events" VALUES(5,1,'{"type":"gate.started","gate":"precheck","name":"test -f 1","at":"2026-12-25T21:35:38.755477006Z"}');
INSERT INTO "events" VALUES(6,1,'{"type":"gate.finished","gate":"precheck","name":"test -f 1","passed":false,"tree":"b69b8060a70b1f0673c28fbf3d8e83cc0ac912bd","key":"0471f9971b0dfc362aeaa8e0","seconds":0.013631787,"output":"exited with code 1\n","verdict":null,"at":"2026-12-25T21:35:38.769161603Z"}');
INSERT INTO "events" VALUES(7,1,'{"type":"task.prechecked","task":"1","red":true,"at":"2026-12-25T21:35:38.769302774Z"}');
INSERT INTO "events" VALUES(8,1,'{"type":"attempt.started","iteration":1,"tasks":["1"],"number":1,"agent":"cmd:sh agent.sh","escalated":false,"at":"2026-12-25T21:35:38.780101202Z"}');
INSERT INTO "events" VALUES(9,1,'{"type":"call.started","role":"worker","agent":"cmd:sh agent.sh","transcript":"/project/.git/ralph/loops/1-plan/transcripts/20261225-213538.791475-worker.log","at":"2026-12-25T21:35:38.79148652Z"}');
INSERT INTO "events" VALUES(10,1,'{"type":"agent.text","role":"worker","text":"Working.","at":"2026-12-25T21:35:38.813668677Z"}');
INSERT INTO "events" VALUES(11,1,'{"type":"call.finished","role":"worker","agent":"cmd:sh agent.sh","usage":{"input_tokens":0,"output_tokens":0,"cost_usd":null},"seconds":0.023444747,"failure":null,"at":"2026-12-25T21:35:38.815125428Z"}');
INSERT INTO "events" VALUES(12,1,'{"type":"files.restored","files":[{"path":"plan.md","kept":"/project/.git/ralph/loops/1-plan/put-back/20261225-213538.835496/plan.md","is_plan":true}],"at":"2026-12-25T21:35:38.896929913Z"}');
INSERT INTO "events" VALUES(13,1,'{"type":"attempt.worked","iteration":1,"tree":"c233405b6b027d160079b28c9ae7b857ea03ed8a","trouble":null,"at":"2026-12-25T21:35:38.897078687Z"}');
INSERT INTO "events" VALUES(14,1,'{"type":"gate.started","gate":"check","name":"test -f 1","at":"2026-12-25T21:35:38.922301591Z"}');
INSERT INTO "events" VALUES(15,1,'{"type":"gate.finished","gate":"check","name":"test -f 1","passed":true,"tree":"c233405b6b027d160079b28c9ae7b857ea03ed8a","key":"0471f9971b0dfc362aeaa8e0","seconds":0.034642423,"output":"","verdict":null,"at":"2026-12-25T21:35:38.957124845Z"}');
INSERT INTO "events" VALUES(16,1,'{"type":"gate.started","gate":"check","name":"true","at":"2026-12-25T21:35:38.957582862Z"}');
INSERT INTO "events" VALUES(17,1,'{"type":"gate.finished","gate":"check","name":"true","passed":true,"tree":"c233405b6b027d160079b28c9ae7b857ea03ed8a","key":"4f1b047043638fb4f29fba84","seconds":0.025369919,"output":"","verdict":null,"at":"2026-12-25T21:35:38.98303894Z"}');
INSERT INTO "events" VALUES(18,1,'{"type":"commit.prepared","commit":"caac7c23963ddb4cdcd031a07effadea90a533cd","subject":"Easy","tree":"2dea3d591810352bac471ddc95ccb974a58a04a0","gated_tree":"c233405b6b027d160079b28c9ae7b857ea03ed8a","tasks":[{"task":"1","needs_person":null}],"ratcheted":[],"at":"2026-12-25T21:35:39.015241313Z"}');
INSERT INTO "events" VALUES(19,1,'{"type":"commit.landed","commit":"caac7c23963ddb4cdcd031a07effadea90a533cd","subject":"Easy","tree":"2dea3d591810352bac471ddc95ccb974a58a04a0","gated_tree":"c233405b6b027d160079b28c9ae7b857ea03ed8a","tasks":[{"task":"1","needs_person":null}],"ratcheted":[],"at":"2026-12-25T21:35:39.040268394Z"}');
INSERT INTO "events" VALUES(20,1,'{"type":"gate.started","gate":"precheck","name":"false","at":"2026-12-25T21:35:39.040724989Z"}');
INSERT INTO "events" VALUES(21,1,'{"type":"gate.finished","gate":"precheck","name":"false","passed":false,"tree":"2dea3d591810352bac471ddc95ccb974a58a04a0","key":"fbc8fbcb8198ea882608700c","seconds":0.02663342,"output":"exited with code 1\n","verdict":null,"at":"2026-12-25T21:35:39.067483606Z"}');
INSERT INTO "events" VALUES(22,1,'{"type":"task.prechecked","task":"2","red":true,"at":"2026-12-25T21:35:39.067670326Z"}');
INSERT INTO "events" VALUES(23,1,'{"type":"attempt.started","iteration":2,"tasks":["2"],"number":1,"agent":"cmd:sh agent.sh","escalated":false,"at":"2026-12-25T21:35:39.074944072Z"}');
INSERT INTO "events" VALUES(24,1,'{"type":"call.started","role":"worker","agent":"cmd:sh agent.sh","transcript":"/project/.git/ralph/loops/1-plan/transcripts/20261225-213539.084868-worker.log","at":"2026-12-25T21:35:39.084880597Z"}');
INSERT INTO "events" VALUES(25,1,'{"type":"agent.text","role":"worker","text":"Working.","at":"2026-12-25T21:35:39.107249715Z"}');
INSERT INTO "events" VALUES(26,1,'{"type":"call.finished","role":"worker","agent":"cmd:sh agent.sh","usage":{"input_tokens":0,"output_tokens":0,"cost_usd":null},"seconds":0.024441156,"failure":null,"at":"2026-12-25T21:35:39.10944661Z"}');
INSERT INTO "events" VALUES(27,1,'{"type":"attempt.worked","iteration":2,"tree":"6403711d0542268e50c2927efec359f951d4d63e","trouble":null,"at":"2026-12-25T21:35:39.157796695Z"}');
INSERT INTO "events" VALUES(28,1,'{"type":"gate.started","gate":"check","name":"false","at":"2026-12-25T21:35:39.179341061Z"}');
INSERT INTO "events" VALUES(29,1,'{"type":"gate.finished","gate":"check","name":"false","passed":false,"tree":"6403711d0542268e50c2927efec359f951d4d63e","key":"fbc8fbcb8198ea882608700c","seconds":0.033161792,"output":"exited with code 1\n","verdict":null,"at":"2026-12-25T21:35:39.212737946Z"}');
INSERT INTO "events" VALUES(30,1,'{"type":"attempt.failed","iteration":2,"tasks":["2"],"tree":"6403711d0542268e50c2927efec359f951d4d63e","failure":{"by":"check","summary":"`false` exited with code 1","detail":""},"at":"2026-12-25T21:35:39.216428942Z"}');
INSERT INTO "events" VALUES(31,1,'{"type":"call.started","role":"reflect","agent":"cmd:sh agent.sh","transcript":"/project/.git/ralph/loops/1-plan/transcripts/20261225-213539.217071-reflect.log","at":"2026-12-25T21:35:39.217084385Z"}');
INSERT INTO "events" VALUES(32,1,'{"type":"agent.text","role":"reflect","text":"Some words.","at":"2026-12-25T21:35:39.242415567Z"}');
INSERT INTO "events" VALUES(33,1,'{"type":"call.finished","role":"reflect","agent":"cmd:sh agent.sh","usage":{"input_tokens":0,"output_tokens":0,"cost_usd":null},"seconds":0.032403304,"failure":null,"at":"2026-12-25T21:35:39.249554099Z"}');
INSERT INTO "events" VALUES(34,1,'{"type":"note.reflected","note":"Some words.","at":"2026-12-25T21:35:39.261520269Z"}');
INSERT INTO "events" VALUES(35,1,'{"type":"attempt.started","iteration":3,"tasks":["2"],"number":2,"agent":"cmd:sh agent.sh","escalated":false,"at":"2026-12-25T21:35:39.271168341Z"}');
INSERT INTO "events" VALUES(36,1,'{"type":"call.started","role":"worker","agent":"cmd:sh agent.sh","transcript":"/project/.git/ralph/loops/1-plan/transcripts/20261225-213539.295877-worker.log","at":"2026-12-25T21:35:39.295893047Z"}');
INSERT INTO "events" VALUES(37,1,'{"type":"agent.text","role":"worker","text":"Working.","at":"2026-12-25T21:35:39.324523472Z"}');
INSERT INTO "events" VALUES(38,1,'{"type":"call.finished","role":"worker","agent":"cmd:sh agent.sh","usage":{"input_tokens":0,"output_tokens":0,"cost_usd":null},"seconds":0.029520145,"failure":null,"at":"2026-12-25T21:35:39.32569181Z"}');
INSERT INTO "events" VALUES(39,1,'{"type":"attempt.worked","iteration":3,"tree":"2c2ba854a00ad0ef7d36fe3f82b2e6247015a5c0","trouble":null,"at":"2026-12-25T21:35:39.376523687Z"}');
INSERT INTO "events" VALUES(40,1,'{"type":"gate.started","gate":"check","name":"false","at":"2026-12-25T21:35:39.400116436Z"}');
INSERT INTO "events" VALUES(41,1,'{"type":"gate.finished","gate":"check","name":"false","passed":false,"tree":"2c2ba854a00ad0ef7d36fe3f82b2e6247015a5c0","key":"fbc8fbcb8198ea882608700c","seconds":0.025341256,"output":"exited with code 1\n","verdict":null,"at":"2026-12-25T21:35:39.42560966Z"}');
INSERT INTO "events" VALUES(42,1,'{"type":"attempt.failed","iteration":3,"tasks":["2"],"tree":"2c2ba854a00ad0ef7d36fe3f82b2e6247015a5c0","failure":{"by":"check","summary":"`false` exited with code 1","detail":""},"at":"2026-12-25T21:35:39.426740687Z"}');
INSERT INTO "events" VALUES(43,1,'{"type":"task.blocked","task":"2","reason":"`false` exited with code 1 (after 2 attempts)","saved":"refs/ralph/plan/2-2c2ba854","at":"2026-12-25T21:35:39.484263791Z"}');
INSERT INTO "events" VALUES(44,1,'{"type":"attempt.started","iteration":4,"tasks":["3"],"number":1,"agent":"cmd:sh agent.sh","escalated":false,"at":"2026-12-25T21:35:39.539433294Z"}');
INSERT INTO "events" VALUES(45,1,'{"type":"call.started","role":"worker","agent":"cmd:sh agent.sh","transcript":"/project/.git/ralph/loops/1-plan/transcripts/20261225-213539.552332-worker.log","at":"2026-12-25T21:35:39.552347235Z"}');
INSERT INTO "events" VALUES(46,1,'{"type":"agent.text","role":"worker","text":"Working.","at":"2026-12-25T21:35:39.572440655Z"}');
INSERT INTO "events" VALUES(47,1,'{"type":"call.finished","role":"worker","agent":"cmd:sh agent.sh","usage":{"input_tokens":0,"output_tokens":0,"cost_usd":null},"seconds":0.021109369,"failure":null,"at":"2026-12-25T21:35:39.573638998Z"}');
INSERT INTO "events" VALUES(48,1,'{"type":"attempt.worked","iteration":4,"tree":"c017cca5f3e33d3042a3cb36b203a7f33e7a5798","trouble":null,"at":"2026-12-25T21:35:39.633290694Z"}');
INSERT INTO "events" VALUES(49,1,'{"type":"gate.started","gate":"check","name":"true","at":"2026-12-25T21:35:39.657079672Z"}');
INSERT INTO "events" VALUES(50,1,'{"type":"gate.finished","gate":"check","name":"true","passed":true,"tree":"c017cca5f3e33d3042a3cb36b203a7f33e7a5798","key":"4f1b047043638fb4f29fba84","seconds":0.038987471,"output":"","verdict":null,"at":"2026-12-25T21:35:39.696635435Z"}');
INSERT INTO "events" VALUES(51,1,'{"type":"gate.started","gate":"judge","name":"cmd:sh agent.sh","at":"2026-12-25T21:35:39.697048886Z"}');
INSERT INTO "events" VALUES(52,1,'{"type":"call.started","role":"judge","agent":"cmd:sh agent.sh","transcript":"/project/.git/ralph/loops/1-plan/transcripts/20261225-213539.721179-judge.log","at":"2026-12-25T21:35:39.721190007Z"}');
INSERT INTO "events" VALUES(53,1,'{"type":"agent.text","role":"judge","text":"{\"done\":false,\"unverifiable\":true,\"reason\":\"no screen\"}","at":"2026-12-25T21:35:39.74640226Z"}');
INSERT INTO "events" VALUES(54,1,'{"type":"call.finished","role":"judge","agent":"cmd:sh agent.sh","usage":{"input_tokens":0,"output_tokens":0,"cost_usd":null},"seconds":0.026334687,"failure":null,"at":"2026-12-25T21:35:39.747758334Z"}');
INSERT INTO "events" VALUES(55,1,'{"type":"gate.finished","gate":"judge","name":"cmd:sh agent.sh","passed":true,"tree":"c017cca5f3e33d3042a3cb36b203a7f33e7a5798","key":"5d5d41f178e8b059cd34a799","seconds":0.064678753,"output":"no screen","verdict":{"decision":"unverifiable","reason":"no screen","score":null,"criteria":[]},"at":"2026-12-25T21:35:39.761783842Z"}');
INSERT INTO "events" VALUES(56,1,'{"type":"commit.prepared","commit":"b2081a6f37f85f45b1c9428151ba814a2a0fe046","subject":"Needs eyes","tree":"384cde9bdecf6b267ec120dca68f7a704beb0937","gated_tree":"c017cca5f3e33d3042a3cb36b203a7f33e7a5798","tasks":[{"task":"3","needs_person":"no screen"}],"ratcheted":[],"at":"2026-12-25T21:35:39.804902179Z"}');
INSERT INTO "events" VALUES(57,1,'{"type":"commit.landed","commit":"b2081a6f37f85f45b1c9428151ba814a2a0fe046","subject":"Needs eyes","tree":"384cde9bdecf6b267ec120dca68f7a704beb0937","gated_tree":"c017cca5f3e33d3042a3cb36b203a7f33e7a5798","tasks":[{"task":"3","needs_person":"no screen"}],"ratcheted":[],"at":"2026-12-25T21:35:39.834856921Z"}');
INSERT INTO "events" VALUES(58,1,'{"type":"loop.finished","outcome":"limit_reached","reason":"--max-iterations 4 was reached","hint":"","exit_code":3,"cost_usd":null,"at":"2026-12-25T21:35:39.896506284Z"}');
INSERT INTO "events" VALUES(59,1,'{"type":"note.steered","note":"A note","at":"2026-12-25T21:35:39.937204015Z"}');
INSERT INTO "events" VALUES(60,2,'{"type":"loop.started","name":"haiku","settings":{"agent":"cmd:sh /project/agent.sh","judge":null,"planner":null,"escalate":null,"fallback":null,"prompt":null,"read_as":null,"branch":null,"commit_subject":null,"checks":[],"final_checks":[],"baseline":null,"no_judge":false,"protect":[],"unprotect":[],"max_attempts":3,"items_per_iteration":1,"reflect_every":5,"forever":false,"worktree":false,"setup":null,"limits":{"iterations":50,"cost":null,"tokens":null,"time":null,"attempt_timeout":{"secs":3600,"nanos":0},"idle_timeout":{"secs":900,"nanos":0},"check_timeout":{"secs":600,"nanos":0},"retry_for":{"secs":1800,"nanos":0}},"sandbox":{"mode":"off","allow_write":[],"allow_socket":[],"pass_env":[],"allow_domain":[]},"goal":{"text":"Write a haiku","rounds":3,"generator":null,"critic":null,"verify":null,"schema":null,"best_of":1,"beam":null,"decompose":false,"tools":[],"no_memory":false}},"flags":{"agent":["cmd:sh agent.sh"],"name":["haiku"],"sandbox":["off"]},"detached":false,"branch":null,"worktree":null,"banner":[["goal","Write a haiku"],["agent","cmd:sh /project/agent.sh (paid by whatever the command uses)"],["gates","the judge"],["limits","3 rounds, no cost limit"],["sandbox","off"]],"tree":null,"at":"2026-12-25T21:35:40.01562175Z"}');
INSERT INTO "events" VALUES(61,2,'{"type":"loop.notice","text":"The same model judges its own work. For a second opinion, give --judge another.","at":"2026-12-25T21:35:40.028456863Z"}');
INSERT INTO "events" VALUES(62,2,'{"type":"call.started","role":"feasibility","agent":"cmd:sh /project/agent.sh","transcript":"/project/.git/ralph/loops/2-haiku/transcripts/20261225-213540.029820-feasibility.log","at":"2026-12-25T21:35:40.029829973Z"}');
INSERT INTO "events" VALUES(63,2,'{"type":"agent.text","role":"feasibility","text":"{\"achievable\":true,\"reason\":\"text\"}","at":"2026-12-25T21:35:40.046330108Z"}');
INSERT INTO "events" VALUES(64,2,'{"type":"call.finished","role":"feasibility","agent":"cmd:sh /project/agent.sh","usage":{"input_tokens":0,"output_tokens":0,"cost_usd":null},"seconds":0.01761671,"failure":null,"at":"2026-12-25T21:35:40.047545671Z"}');
INSERT INTO "events" VALUES(65,2,'{"type":"goal.assessed","achievable":true,"reason":"text","at":"2026-12-25T21:35:40.048438511Z"}');
INSERT INTO "events" VALUES(66,2,'{"type":"call.started","role":"prompts","agent":"cmd:sh /project/agent.sh","transcript":"/project/.git/ralph/loops/2-haiku/transcripts/20261225-213540.052498-prompts.log","at":"2026-12-25T21:35:40.052508606Z"}');
INSERT INTO "events" VALUES(67,2,'{"type":"agent.text","role":"prompts","text":"Some words.","at":"2026-12-25T21:35:40.07758479Z"}');
INSERT INTO "events" VALUES(68,2,'{"type":"call.finished","role":"prompts","agent":"cmd:sh /project/agent.sh","usage":{"input_tokens":0,"output_tokens":0,"cost_usd":null},"seconds":0.026085718,"failure":null,"at":"2026-12-25T21:35:40.078723438Z"}');
INSERT INTO "events" VALUES(69,2,'{"type":"goal.prompted","prompts":{"domain":"general","generator_prompt":"You are an expert at the kind of work that the goal asks for. You write complete, correct results that meet every requirement, and you mend what criticism points out.\n","critique_prompt":"You are an exacting critic. You compare a result with its goal, and name its real faults briefly and concretely, the worst first.\n","judge_prompt":"You are a fair and strict judge. You pass a result only if it meets every requirement of its goal, and you ask for no more than the goal does.\n"},"from":"built_in","at":"2026-12-25T21:35:40.079242536Z"}');
INSERT INTO "events" VALUES(70,2,'{"type":"round.started","part":null,"round":1,"parents":[null],"dropped":[],"at":"2026-12-25T21:35:40.080173848Z"}');
INSERT INTO "events" VALUES(71,2,'{"type":"call.started","role":"generator","agent":"cmd:sh /project/agent.sh","transcript":"/project/.git/ralph/loops/2-haiku/transcripts/20261225-213540.084668-generator.log","at":"2026-12-25T21:35:40.084679376Z"}');
INSERT INTO "events" VALUES(72,2,'{"type":"agent.text","role":"generator","text":"Some words.","at":"2026-12-25T21:35:40.106075025Z"}');
INSERT INTO "events" VALUES(73,2,'{"type":"call.finished","role":"generator","agent":"cmd:sh /project/agent.sh","usage":{"input_tokens":0,"output_tokens":0,"cost_usd":null},"seconds":0.022548512,"failure":null,"at":"2026-12-25T21:35:40.107399306Z"}');
INSERT INTO "events" VALUES(74,2,'{"type":"candidate.generated","candidate":{"part":null,"round":1,"number":1},"text":"Some words.","flaw":null,"at":"2026-12-25T21:35:40.108205164Z"}');
INSERT INTO "events" VALUES(75,2,'{"type":"candidate.checked","candidate":{"part":null,"round":1,"number":1},"checked":{"failed":null,"summary":"","output":""},"at":"2026-12-25T21:35:40.11220218Z"}');
INSERT INTO "events" VALUES(76,2,'{"type":"call.started","role":"critic","agent":"cmd:sh /project/agent.sh","transcript":"/project/.git/ralph/loops/2-haiku/transcripts/20261225-213540.116603-critic.log","at":"2026-12-25T21:35:40.116613156Z"}');
INSERT INTO "events" VALUES(77,2,'{"type":"agent.text","role":"critic","text":"Some words.","at":"2026-12-25T21:35:40.142367693Z"}');
INSERT INTO "events" VALUES(78,2,'{"type":"call.finished","role":"critic","agent":"cmd:sh /project/agent.sh","usage":{"input_tokens":0,"output_tokens":0,"cost_usd":null},"seconds":0.026921568,"failure":null,"at":"2026-12-25T21:35:40.143724218Z"}');
INSERT INTO "events" VALUES(79,2,'{"type":"candidate.criticised","candidate":{"part":null,"round":1,"number":1},"critique":"Some words.","at":"2026-12-25T21:35:40.148235575Z"}');
INSERT INTO "events" VALUES(80,2,'{"type":"call.started","role":"judge","agent":"cmd:sh /project/agent.sh","transcript":"/project/.git/ralph/loops/2-haiku/transcripts/20261225-213540.152685-judge.log","at":"2026-12-25T21:35:40.152695439Z"}');
INSERT INTO "events" VALUES(81,2,'{"type":"agent.text","role":"judge","text":"{\"done\":true,\"reason\":\"fine\",\"score\":90}","at":"2026-12-25T21:35:40.17819938Z"}');
INSERT INTO "events" VALUES(82,2,'{"type":"call.finished","role":"judge","agent":"cmd:sh /project/agent.sh","usage":{"input_tokens":0,"output_tokens":0,"cost_usd":null},"seconds":0.031038667,"failure":null,"at":"2026-12-25T21:35:40.183910992Z"}');
INSERT INTO "events" VALUES(83,2,'{"type":"candidate.judged","candidate":{"part":null,"round":1,"number":1},"verdict":{"decision":"met","reason":"fine","score":90.0,"criteria":[]},"at":"2026-12-25T21:35:40.201047697Z"}');
INSERT INTO "events" VALUES(84,2,'{"type":"goal.delivered","achieved":true,"candidate":{"part":null,"round":1,"number":1},"result":"Some words.","at":"2026-12-25T21:35:40.20155261Z"}');
INSERT INTO "events" VALUES(85,2,'{"type":"loop.finished","outcome":"completed","reason":"fine","hint":"","exit_code":0,"cost_usd":null,"at":"2026-12-25T21:35:40.201610246Z"}');
CREATE TABLE loops (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL,
        checkout TEXT NOT NULL,
        plan TEXT,
        archived INTEGER NOT NULL DEFAULT 0
    );
INSERT INTO "loops" VALUES(1,'plan','','plan.md',0);
INSERT INTO "loops" VALUES(2,'haiku','',NULL,0);
CREATE TABLE requests (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        loop INTEGER NOT NULL REFERENCES loops ON DELETE CASCADE,
        body TEXT NOT NULL
    );
CREATE UNIQUE INDEX names ON loops (name) WHERE NOT archived;
CREATE INDEX events_of_a_loop ON events (loop);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('loops',2);
COMMIT;
PRAGMA user_version = 1;
