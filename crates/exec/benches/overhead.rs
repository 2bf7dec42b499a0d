//! What supervision and the sandbox add to a call, and what a flood of output costs.
//!
//! Run with `cargo bench -p ralph-exec`. The sandbox's target is at most 30 ms over a bare spawn.

use std::error::Error;
use std::process::Command;
use std::time::{Duration, Instant};

use ralph_exec::{Backend, Env, Excerpt, Flow, Job, Lines, Place, Policy, Sandbox, Transcript};

const ROUNDS: usize = 200;
const FLOOD: usize = 300_000_000;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;
type Call = Box<dyn Fn() -> Outcome<bool>>;

fn main() -> Outcome {
    let dir = tempfile::tempdir()?;
    let place = Place { ledger: Some(dir.path().join(".git/ralph/running")), ..Place::new(dir.path(), Env::current()) };
    std::fs::create_dir_all(dir.path().join(".git/hooks"))?;
    std::fs::write(dir.path().join(".git/config"), "")?;
    calls(&place)?;
    floods(&place)
}

fn calls(place: &Place) -> Outcome {
    let supervised = |sandbox, env: &Env| -> Call {
        let job = Job::shell(":", &Place { sandbox, env: env.clone(), ..place.clone() });
        Box::new(move || Ok(job.run(&mut |_, _| Flow::Continue)?.success()))
    };
    let helper = Job::shell(":", place);
    let mut cases: Vec<(String, Call)> = vec![
        ("bare spawn".into(), Box::new(|| Ok(Command::new("/bin/sh").args(["-c", ":"]).output()?.status.success()))),
        ("Job::output".into(), Box::new(move || Ok(helper.output()?.ended.success()))),
        ("Job::run".into(), supervised(None, &place.env)),
    ];
    let (read_only, hide) = (vec![".git/config".into(), ".git/hooks".into()], vec![".git/ralph".into()]);
    let policy = Policy { read_only, hide, ..Policy::default() };
    let mut with_bwrap = place.env.clone();
    with_bwrap.set("RALPH_BWRAP", "1");
    let backends = [Backend::Bubblewrap, Backend::Landlock, Backend::Seatbelt].map(|backend| (backend, &place.env));
    for (backend, env) in backends.into_iter().chain([(Backend::Bubblewrap, &with_bwrap)]) {
        let (Ok(backend), name) = (backend.probe(env), backend.name(env)) else { continue };
        cases.push((name.clone(), supervised(Some(Sandbox::new(backend, policy.clone())?), env)));
        if backend.confines_network() {
            let policy = Policy { allow_domains: vec!["example.com".into()], ..policy.clone() };
            cases.push((format!("{name}, proxy"), supervised(Some(Sandbox::new(backend, policy)?), env)));
        }
    }
    // The cases take turns, so that a change in load falls on all alike.
    let mut times = vec![Vec::new(); cases.len()];
    for _ in 0..ROUNDS {
        for ((name, call), times) in cases.iter().zip(&mut times) {
            let start = Instant::now();
            call()?.then_some(()).ok_or_else(|| format!("{name} failed"))?;
            times.push(start.elapsed());
        }
    }
    times.iter_mut().for_each(|times| times.sort());
    let ms = |time: Duration| time.as_secs_f64() * 1000.0;
    println!("{:28}{:>10}{:>10}{:>10}", "`sh -c :`, in ms", "median", "added", "90%");
    for ((name, _), own) in cases.iter().zip(&times) {
        let (median, bare) = (ms(own[ROUNDS / 2]), ms(times[0][ROUNDS / 2]));
        println!("{name:28}{median:10.2}{:10.2}{:10.2}", median - bare, ms(own[ROUNDS * 9 / 10]));
    }
    Ok(())
}

fn floods(place: &Place) -> Outcome {
    println!("\n300 MB through an excerpt, a line splitter and a transcript");
    let sources =
        [("lines", "yes \"$(seq -s ' ' 30)\""), ("one line", "cat /dev/zero"), ("invalid UTF-8", "cat /dev/urandom")];
    for (name, source) in sources {
        let start = Instant::now();
        let (mut excerpt, mut lines, mut total) = (Excerpt::new(4096, 4096), Lines::new(1 << 20), 0);
        let mut transcript = Transcript::new(Some(&place.dir.join("transcript")), &place.secrets);
        Job::shell(&format!("{source} 2>/dev/null | head -c {FLOOD}"), place).run(&mut |_, bytes| {
            total += bytes.len();
            excerpt.push(bytes);
            lines.push(bytes, &mut |line| _ = std::hint::black_box(line));
            transcript.write(bytes);
            Flow::Continue
        })?;
        drop(transcript);
        assert_eq!(total, FLOOD);
        println!("{name:28}{:10.2} s", start.elapsed().as_secs_f64());
    }
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    if let Some(peak) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
        println!("peak memory: {}", peak.trim());
    }
    Ok(())
}
