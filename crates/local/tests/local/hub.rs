use crate::tiny::{Tiny, sample};
use ralph_local::{LoadProgress, Model};
use serde_json::json;
use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::{Arc, Mutex},
    thread,
};

#[derive(Default)]
struct Hub {
    requests: Vec<String>,
    /// Hangs up halfway through the weights.
    flaky: bool,
    private: bool,
}

/// Serves the tiny model's folder as `acme/tiny`, on a bare socket so that it can break off a reply.
fn serve(tiny: &mut Tiny, hub: Hub) -> Arc<Mutex<Hub>> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    tiny.settings.endpoint = format!("http://{}/", listener.local_addr().unwrap());
    let (folder, hub) = (tiny.folder.clone(), Arc::new(Mutex::new(hub)));
    let shared = hub.clone();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head[0].split(' ').nth(1).unwrap();
            let mut hub = shared.lock().unwrap();
            hub.requests.push(path.to_owned());
            let file = path.strip_prefix("/acme/tiny/resolve/main/").and_then(|file| fs::read(folder.join(file)).ok());
            let (status, body) = match file {
                _ if hub.private && !head.iter().any(|line| line == "authorization: Bearer hf_dummy") => (401, vec![]),
                Some(body) => (200, body),
                None => (404, vec![]),
            };
            let sent = if hub.flaky && path.ends_with(".safetensors") { body.len() / 2 } else { body.len() };
            write!(stream, "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len())
                .unwrap();
            stream.write_all(&body[..sent]).unwrap();
        }
    });
    hub
}

#[test]
fn a_repository_is_downloaded_with_progress_and_then_needs_no_network() {
    let mut tiny = Tiny::new();
    let hub = serve(&mut tiny, Hub::default());
    let mut last = None;
    let mut watch = |progress: LoadProgress| {
        if let LoadProgress::Downloading { file: "model.safetensors", done, total } = progress {
            last = Some((done, total));
        }
    };
    let mut model = Model::load("acme/tiny", &tiny.settings, &mut watch).unwrap();
    let size = fs::metadata(tiny.folder.join("model.safetensors")).unwrap().len();
    assert_eq!(last, Some((size, Some(size))));
    assert!(!tiny.root.path().join("cache/acme--tiny.partial").exists());

    hub.lock().unwrap().requests.clear();
    assert_eq!(sample(&mut tiny.load_named("acme/tiny").unwrap()), sample(&mut model));
    assert!(hub.lock().unwrap().requests.is_empty());
}

#[test]
fn a_broken_download_is_not_taken_for_whole() {
    let mut tiny = Tiny::new();
    let hub = serve(&mut tiny, Hub { flaky: true, ..Hub::default() });
    let cause = tiny.load_named("acme/tiny").err().unwrap().cause;
    assert!(cause.starts_with("cannot download") && cause.contains("model.safetensors"), "{cause}");
    assert!(tiny.cached().is_empty());

    // What a conversion leaves when it is killed.
    fs::write(tiny.root.path().join("cache/acme--tiny.partial/model.gguf"), "GGUF").unwrap();
    hub.lock().unwrap().flaky = false;
    assert_eq!(sample(&mut tiny.load_named("acme/tiny").unwrap()), sample(&mut tiny.load().unwrap()));
}

#[test]
fn loads_at_the_same_time_share_one_download() {
    let mut tiny = Tiny::new();
    let hub = serve(&mut tiny, Hub::default());
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| tiny.load_named("acme/tiny").unwrap());
        }
    });
    assert_eq!(hub.lock().unwrap().requests.iter().filter(|path| path.ends_with(".safetensors")).count(), 1);
}

#[test]
fn a_private_repository_needs_the_token() {
    let mut tiny = Tiny::new();
    serve(&mut tiny, Hub { private: true, ..Hub::default() });
    assert!(tiny.load_named("acme/tiny").err().unwrap().hint.contains("HF_TOKEN"));
    tiny.settings.token = Some("hf_dummy".to_owned());
    assert!(tiny.load_named("acme/tiny").is_ok());
}

#[test]
fn a_missing_or_unsupported_repository_is_refused_before_its_weights() {
    let mut tiny = Tiny::new();
    let hub = serve(&mut tiny, Hub::default());
    assert!(tiny.load_named("acme/typo").err().unwrap().cause.contains("neither a path here nor a repository"));
    tiny.configure(&json!({"model_type": "bert"}));
    assert!(tiny.load_named("acme/tiny").err().unwrap().cause.contains("\"bert\""));
    assert!(hub.lock().unwrap().requests.iter().all(|path| path.ends_with("config.json")));
}

#[test]
fn a_gguf_file_in_a_repository_loads() {
    let mut tiny = Tiny::new();
    serve(&mut tiny, Hub::default());
    let expected = sample(&mut tiny.load().unwrap());
    fs::rename(&tiny.cached()[0], tiny.folder.join("q8.gguf")).unwrap();
    assert_eq!(sample(&mut tiny.load_named("acme/tiny/q8.gguf").unwrap()), expected);
}
