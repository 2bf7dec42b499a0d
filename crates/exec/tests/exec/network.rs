//! The filtering proxy, against servers on loopback.
#![allow(clippy::unwrap_used)]

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use ralph_exec::{Backend, Job, Needs, Policy, Sandbox};

use crate::support::*;

const PROXY: u16 = 0;

/// Answers each request with its own head. Returns the port.
fn echo_server() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let _ = write!(client, "HTTP/1.0 200 OK\r\n\r\nsaw {}\n", head.join("|"));
        }
    });
    port
}

/// A command that sends these request lines to a port on localhost, or to the proxy, and prints the reply.
fn send(port: u16, requests: &[&str]) -> String {
    let port = if port == PROXY { "${HTTPS_PROXY##*:}".into() } else { port.to_string() };
    let text: String = requests.iter().map(|line| format!(r"{line} HTTP/1.1\r\nHost: forged\r\n\r\n")).collect();
    format!(r#"bash -c 'exec 3<>/dev/tcp/127.0.0.1/{port} && printf "{text}" >&3 && cat <&3' | grep saw"#)
}

/// One for each back end that can confine the network.
fn confined(allow: &[String], deny: &[String]) -> Vec<World> {
    let mut worlds = World::with_namespaces();
    let policy = Policy { allow_domains: allow.to_vec(), deny_domains: deny.to_vec(), ..Policy::default() };
    worlds.iter_mut().for_each(|world| world.set(policy.clone()));
    worlds
}

#[test]
fn the_network_is_open_by_default() {
    let port = echo_server();
    for world in World::all() {
        assert!(world.allows(&send(port, &["GET /"])).starts_with("saw GET /"));
    }
}

#[test]
fn only_allowed_hosts_are_reached() {
    let (open, closed) = (echo_server(), echo_server());
    for world in confined(&[format!("a.localhost:{open}")], &[]) {
        let plain = world.allows(&send(PROXY, &[&format!("GET http://a.localhost:{open}/x?y")]));
        assert_eq!(plain, format!("saw GET /x?y HTTP/1.1|Host: a.localhost:{open}|Connection: close\n"));
        assert!(world.allows(&send(PROXY, &[&format!("CONNECT a.localhost:{open}"), "GET /in"])).contains("GET /in"));
        assert!(world.allows(&send(open, &["GET /direct"])).contains("GET /direct"));

        // The last is covered by the rule, but its name leads to this machine.
        for target in
            [format!("b.localhost:{open}"), format!("a.localhost:{closed}"), format!("sub.a.localhost:{open}")]
        {
            for request in [format!("CONNECT {target}"), format!("GET http://{target}/")] {
                assert_eq!(world.fails(&send(PROXY, &[&request, "GET /"])), [format!("--allow-domain {target}")]);
            }
        }
        assert_eq!(world.fails(&send(closed, &["GET /"])), [format!("--allow-domain localhost:{closed}")]);
        assert_eq!(world.fails(&send(PROXY, &["not a request"])), [""; 0]);
    }
}

#[test]
fn a_denied_host_outranks_an_allowed_one() {
    let (open, closed) = (echo_server(), echo_server());
    for world in confined(&["localhost".into()], &[format!("localhost:{closed}")]) {
        world.allows(&send(open, &["GET /"]));
        assert_eq!(world.fails(&send(closed, &["GET /"])), ["--sandbox off"]);
    }
}

#[test]
fn an_agent_reaches_its_own_api_and_its_own_dev_server() {
    let api = echo_server();
    for world in confined(&["a.test".into()], &[]) {
        let needs = Needs { domains: vec![format!("127.0.0.1:{api}")], ..Needs::default() };
        assert!(run(&Job { needs, ..Job::shell(&send(api, &["GET /"]), &world.place) }).0.success());
        world.fails(&send(api, &["GET /"]));
        world.allows("perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalAddr => \"127.0.0.1:3000\", Listen => 1); IO::Socket::INET->new(\"localhost:3000\") or die'");
    }
}

#[test]
fn requests_go_on_through_the_users_own_proxy() {
    for mut world in confined(&["a.test".into()], &[]) {
        world.place.env.set("HTTPS_PROXY", format!("http://me:p%40ss@127.0.0.1:{}", echo_server()));
        let seen = world.allows(&send(PROXY, &["CONNECT a.test:443"]));
        assert_eq!(seen, "saw CONNECT a.test:443 HTTP/1.1|Host: a.test:443|Proxy-Authorization: Basic bWU6cEBzcw==\n");
        assert_eq!(world.fails(&send(PROXY, &["CONNECT b.test:443"])), ["--allow-domain b.test"]);
    }
}

#[test]
fn what_cannot_be_enforced_is_said() {
    let policy = Policy { allow_domains: vec!["a.test".into()], ..Policy::default() };
    assert!(!Backend::Landlock.confines_network() && Backend::Landlock.gaps(&policy)[0].contains("network"));
    let typo = Policy { allow_domains: vec!["a.test,b.test".into()], ..Policy::default() };
    assert!(Sandbox::new(Backend::Bubblewrap, typo).unwrap_err().to_string().contains("a.test,b.test"));
}
