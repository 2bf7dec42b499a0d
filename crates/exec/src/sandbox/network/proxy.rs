//! One job's filtering proxy: threads in Ralph that last as long as the job.

use std::io::{self, PipeReader, PipeWriter, Write};
use std::net::{IpAddr, Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::thread;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::request::{Request, Upstream};
use super::{NetworkAccess, Target, Verdict};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// The most sockets, of which each connection takes two. Further clients wait, so that a job cannot use up Ralph's
/// descriptors.
const MOST_STREAMS: usize = 128;

/// Dropping it closes the listeners and every connection.
pub struct Proxy {
    _alive: PipeWriter,
}

struct Server {
    access: NetworkAccess,
    /// `None` once the job has ended.
    streams: Mutex<Option<Vec<Weak<TcpStream>>>>,
}

impl Proxy {
    /// Listens on the machine's own loopback. Also returns the port.
    pub fn on_loopback(access: NetworkAccess) -> io::Result<(Self, u16)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let port = listener.local_addr()?.port();
        Ok((Self::start(access, vec![listener])?, port))
    }

    /// The first listener speaks HTTP. Each of the others leads to the same loopback port outside the sandbox.
    pub fn start(access: NetworkAccess, listeners: Vec<TcpListener>) -> io::Result<Self> {
        listeners.iter().try_for_each(|listener| listener.set_nonblocking(true))?;
        let (ended, alive) = io::pipe()?;
        let server = Arc::new(Server { access, streams: Mutex::new(Some(Vec::new())) });
        thread::Builder::new().name("proxy".into()).spawn(move || server.accept(&listeners, &ended))?;
        Ok(Self { _alive: alive })
    }
}

impl Server {
    fn accept(self: Arc<Self>, listeners: &[TcpListener], ended: &PipeReader) {
        let mut is_full = false;
        loop {
            let open = if is_full { &[] } else { listeners };
            let fds = std::iter::once(ended.as_fd()).chain(open.iter().map(AsFd::as_fd));
            let mut fds: Vec<_> = fds.map(|fd| PollFd::new(fd, PollFlags::POLLIN)).collect();
            let _ = poll(&mut fds, if is_full { 10u8.into() } else { PollTimeout::NONE });
            if fds[0].any() != Some(false) {
                break;
            }
            is_full = false;
            for (index, listener) in open.iter().enumerate() {
                match listener.accept() {
                    Ok((client, _)) => {
                        let (server, client) = (self.clone(), self.track(client));
                        let serve = move || if index == 0 { server.serve(&client) } else { server.forward(&client) };
                        let _ = thread::Builder::new().spawn(serve);
                    }
                    Err(error) => is_full |= error.kind() != io::ErrorKind::WouldBlock,
                }
            }
            let mut streams = self.streams.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some(streams) = &mut *streams {
                streams.retain(|stream| stream.strong_count() > 0);
                is_full |= streams.len() >= MOST_STREAMS;
            }
        }
        let streams = self.streams.lock().unwrap_or_else(PoisonError::into_inner).take();
        for stream in streams.iter().flatten().filter_map(Weak::upgrade) {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }

    fn track(&self, stream: TcpStream) -> Arc<TcpStream> {
        // On macOS an accepted socket inherits the listener's mode.
        let _ = (stream.set_nonblocking(false), stream.set_nodelay(true));
        let stream = Arc::new(stream);
        match &mut *self.streams.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(streams) => streams.push(Arc::downgrade(&stream)),
            None => _ = stream.shutdown(Shutdown::Both),
        }
        stream
    }

    fn serve(&self, mut client: &TcpStream) -> io::Result<()> {
        let Some(request) = Request::read(&mut client)? else {
            return reply(client, "400 Bad Request", "This is the sandbox's proxy, which speaks only HTTP.");
        };
        let target = &request.target;
        let refuse = |verdict| {
            let denial = self.access.refuse(target, verdict);
            reply(
                client,
                "403 Forbidden",
                &format!("Ralph's sandbox refused {}; {} allows it.", denial.what, denial.flag),
            )
        };
        let verdict = self.access.filter.judge(target);
        if matches!(verdict, Verdict::Unlisted | Verdict::Denied) {
            return refuse(verdict);
        }
        let upstream = Upstream::for_request(&request, &self.access.env);
        let addresses = addresses(upstream.as_ref().map_or(target, |proxy| &proxy.address));
        let leads_home = |addresses: &Vec<SocketAddr>| addresses.iter().any(|address| is_local(address.ip()));
        if verdict == Verdict::Covered && upstream.is_none() && addresses.as_ref().is_ok_and(leads_home) {
            return refuse(Verdict::Unlisted);
        }
        let server = match addresses.and_then(|addresses| self.connect(&addresses)) {
            Ok(server) => server,
            Err(error) => return reply(client, "502 Bad Gateway", &format!("{target} could not be reached: {error}")),
        };
        if request.is_tunnel && upstream.is_none() {
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        }
        (&*server).write_all(&upstream.map_or_else(|| request.for_target(), |proxy| request.for_proxy(&proxy)))?;
        relay(client, &server)
    }

    fn forward(&self, client: &TcpStream) -> io::Result<()> {
        let asked = client.local_addr()?;
        let mut target = Target { host: asked.ip().to_canonical().to_string(), port: asked.port() };
        let verdict = self.access.filter.judge(&target);
        if verdict != Verdict::Named {
            self.access.refuse(&target, verdict);
            return Ok(());
        }
        if target.host == "::1" {
            target.host = "localhost".into();
        }
        relay(client, &*self.connect(&addresses(&target)?)?)
    }

    fn connect(&self, addresses: &[SocketAddr]) -> io::Result<Arc<TcpStream>> {
        let mut last = Err(io::ErrorKind::HostUnreachable.into());
        for address in addresses {
            last = last.or_else(|_| TcpStream::connect_timeout(address, CONNECT_TIMEOUT));
        }
        last.map(|stream| self.track(stream))
    }
}

fn addresses(target: &Target) -> io::Result<Vec<SocketAddr>> {
    if target.host == "localhost" || target.host.ends_with(".localhost") {
        let both: [IpAddr; 2] = [Ipv4Addr::LOCALHOST.into(), std::net::Ipv6Addr::LOCALHOST.into()];
        return Ok(both.map(|ip| (ip, target.port).into()).to_vec());
    }
    Ok((target.host.as_str(), target.port).to_socket_addrs()?.collect())
}

/// Whether an address is this machine's, or is link-local, where clouds serve credentials.
fn is_local(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(ip) => ip.is_loopback() || ip.is_unspecified() || ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_loopback() || ip.is_unspecified() || ip.is_unicast_link_local(),
    }
}

fn reply(mut client: &TcpStream, status: &str, text: &str) -> io::Result<()> {
    let length = text.len() + 1;
    client.write_all(
        format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{text}\n").as_bytes(),
    )?;
    // Closing with a body unread would reset the connection, and lose the reply.
    client.shutdown(Shutdown::Write)?;
    io::copy(&mut client, &mut io::sink()).map(drop)
}

fn relay(client: &TcpStream, server: &TcpStream) -> io::Result<()> {
    let pump = |mut from: &TcpStream, mut to: &TcpStream| {
        let _ = to.shutdown(if io::copy(&mut from, &mut to).is_ok() { Shutdown::Write } else { Shutdown::Both });
    };
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || pump(client, server))?;
        pump(server, client);
        Ok(())
    })
}
