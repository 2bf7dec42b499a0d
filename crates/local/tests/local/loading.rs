use crate::tiny::{self, Tiny, sample};
use candle_core::{
    Device,
    quantized::gguf_file::{self, Content, Value},
};
use ralph_local::{LoadProgress, Model, Settings};
use serde_json::json;
use std::{collections::HashMap, fs};

fn converts(tiny: &Tiny) -> bool {
    let mut converted = false;
    let mut watch = |progress: LoadProgress| converted |= matches!(progress, LoadProgress::Converting { .. });
    Model::load(tiny.folder.to_str().unwrap(), &tiny.settings, &mut watch).unwrap();
    converted
}

#[test]
fn a_folder_is_converted_once_until_it_changes() {
    let tiny = Tiny::new();
    assert!(converts(&tiny));
    assert!(!converts(&tiny));
    tiny.configure(&json!({"rope_theta": 500}));
    assert!(converts(&tiny));
}

#[test]
fn shards_load_like_one_file() {
    let tiny = Tiny::new();
    let expected = sample(&mut tiny.load().unwrap());
    let (a, b): (HashMap<_, _>, HashMap<_, _>) =
        tiny::weights().into_iter().partition(|(name, _)| name.contains("mlp"));
    tiny.save("a.safetensors", &a);
    tiny.save("b.safetensors", &b);
    fs::remove_file(tiny.folder.join("model.safetensors")).unwrap();
    tiny.write("model.safetensors.index.json", &json!({"weight_map": {"x": "a.safetensors", "y": "b.safetensors"}}));
    assert_eq!(sample(&mut tiny.load().unwrap()), expected);

    tiny.write("model.safetensors.index.json", &json!({"weight_map": {"x": "../a.safetensors"}}));
    assert!(tiny.load().err().unwrap().cause.contains("not a file in the model's folder"));
}

/// The two differ in how GGUF orders their rows and in how they are rotated, and those must cancel out.
#[test]
fn the_same_weights_give_the_same_reply_as_llama_and_as_qwen2() {
    let tiny = Tiny::new();
    let llama = sample(&mut tiny.load().unwrap());
    tiny.configure(&json!({"model_type": "qwen2", "use_cache": true}));
    assert_eq!(sample(&mut tiny.load().unwrap()), llama);
}

#[test]
fn a_gguf_file_with_its_own_vocabulary_loads() {
    let tiny = Tiny::new();
    let expected = sample(&mut tiny.load().unwrap());
    let mut file = fs::File::open(&tiny.cached()[0]).unwrap();
    let mut content = Content::read(&mut file).unwrap();
    content.metadata.remove("tokenizer.huggingface.json").unwrap();
    let vocabulary = [
        ("model", Value::String("gpt2".into())),
        ("pre", Value::String("smollm".into())),
        ("tokens", Value::Array(tiny::vocabulary().into_iter().map(Value::String).collect())),
        ("merges", Value::Array(Vec::new())),
    ];
    content.metadata.extend(vocabulary.map(|(key, value)| (format!("tokenizer.ggml.{key}"), value)));
    let names = content.tensor_infos.keys();
    let tensors: Vec<_> = names.map(|name| (name, content.tensor(&mut file, name, &Device::Cpu).unwrap())).collect();
    let tensors: Vec<_> = tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
    let metadata: Vec<_> = content.metadata.iter().map(|(key, value)| (key.as_str(), value)).collect();
    let path = tiny.root.path().join("other.gguf");
    gguf_file::write(&mut fs::File::create(&path).unwrap(), &metadata, &tensors).unwrap();
    assert_eq!(sample(&mut tiny.load_named(path.to_str().unwrap()).unwrap()), expected);

    let whole = fs::read(&path).unwrap();
    fs::write(&path, &whole[..whole.len() - 100]).unwrap();
    assert!(tiny.load_named(path.to_str().unwrap()).err().unwrap().cause.contains("other.gguf"));
}

#[test]
fn what_cannot_run_is_refused_by_name() {
    let cases = [
        (json!({"model_type": "mamba"}), "the architecture \"mamba\""),
        (json!({"rope_scaling": {"rope_type": "yarn"}}), "RoPE scaling"),
        (json!({"num_hidden_layers": 3}), "blk.2"),
        (json!({"num_attention_heads": 0}), "tiny model"),
        (json!({"num_key_value_heads": 4}), "blk.0.attn_k has a size of 16"),
        (json!({"num_key_value_heads": 8}), "do not divide into 4 heads"),
        (json!({"rms_norm_eps": "small"}), "config.json"),
    ];
    for (change, expected) in cases {
        let tiny = Tiny::new();
        tiny.configure(&change);
        let cause = tiny.load().err().unwrap().cause;
        assert!(cause.contains(expected), "{cause}");
    }
    let tiny = Tiny::new();
    tiny.write("tokenizer_config.json", &json!({}));
    assert!(tiny.load().err().unwrap().cause.contains("without a chat template"));
}

#[test]
fn a_bad_path_is_named() {
    let tiny = Tiny::new();
    for name in ["/no/such/model", "./missing", "../up", "missing", "models/missing.gguf", "a b/c"] {
        assert_eq!(tiny.load_named(name).err().unwrap().cause, format!("there is no model at `{name}`"));
    }
    let weights = tiny.folder.join("model.safetensors");
    assert!(tiny.load_named(weights.to_str().unwrap()).err().unwrap().hint.contains("name the folder"));
}

#[test]
fn the_cache_is_where_hugging_face_keeps_its_own() {
    let cache = |set: &[&str]| Settings::from_variables(|name| set.contains(&name).then(|| format!("/{name}"))).cache;
    assert_eq!(cache(&["HOME"]), Some("/HOME/.cache/huggingface/ralph".into()));
    assert_eq!(cache(&["HOME", "XDG_CACHE_HOME"]), Some("/XDG_CACHE_HOME/huggingface/ralph".into()));
    assert_eq!(cache(&["HOME", "XDG_CACHE_HOME", "HF_HOME"]), Some("/HF_HOME/ralph".into()));
    assert_eq!(cache(&[]), None);
}
